package cli

import (
	"encoding/json"
	"net/http"

	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/internal/pki"
	"github.com/imgctl/imgctl/manifests"
)

// fakeChanges is a machine's part in day two.
type fakeChanges struct {
	// settings is nil for a release that lacks the calls.
	settings *nodeconfig.Settings
	// givesUp is a kind of change that it undoes.
	givesUp      nodeapi.ChangeKind
	certificates []nodeapi.Expiry
	// backup is the archive that it sends, or was sent.
	backup []byte
	// dawdles keeps it from being ready after a change.
	dawdles bool
	// restoreID is that of its last forget or restore.
	restoreID string
}

func (m *fakeMachine) answerDayTwo(w http.ResponseWriter, path string, body []byte) (handled bool) {
	var answer any = nodeapi.Outcome{}
	var err error
	switch path {
	case nodeapi.SettingsPath, nodeapi.PublishPath:
		if answer = m.settings; m.settings == nil {
			err = nodeapi.Errorf(nodeapi.CodeNotFound, "no such call")
		} else if path == nodeapi.PublishPath {
			answer = m.site.publish(decoded[nodeapi.PublishOrder](body))
		}
	case nodeapi.ChangePath:
		m.take(decoded[nodeapi.ChangeOrder](body))
	case nodeapi.CertificatesPath:
		answer = m.certificates
	case nodeapi.MembersPath:
		answer = []nodeapi.EtcdMember{{ID: "8e9e", Name: m.name, State: nodeapi.EtcdLeader, Size: 3 << 20}}
	case nodeapi.InventoryPath:
		m.site.must(fakeInventory.Write(w))
		return true
	case nodeapi.StagePath:
		m.stage(body)
	case nodeapi.BackupPath:
		if m.backup == nil {
			err = nodeapi.Errorf(nodeapi.CodeNotFound, "this control plane has no snapshot")
			break
		}
		_, _ = w.Write(m.backup)
		return true
	case nodeapi.RestorePath:
		m.backup = body
		m.did("backup")
	case nodeapi.TurnPath, nodeapi.DrainPath, nodeapi.MarkPath, nodeapi.ImagePath, nodeapi.SnapshotPath:
		err = m.site.serve(path, body)
	default:
		return false
	}
	if err != nil {
		w.WriteHeader(http.StatusConflict)
		answer = err
	}
	_ = json.NewEncoder(w).Encode(answer)
	return true
}

func decoded[T any](body []byte) (order T) {
	_ = json.Unmarshal(body, &order)
	return order
}

func (m *fakeMachine) did(what string) { m.site.orders = append(m.site.orders, m.name+" "+what) }

// take ends the change once the machine has been asked for its status.
func (m *fakeMachine) take(order nodeapi.ChangeOrder) {
	s := m.site
	if order.MachineID != m.id || order.ID == "" || order.Limit <= 0 || m.status.Changing != nil && m.status.Changing.ID != order.ID {
		s.t.Errorf("%s got the order %s %q for %q while at %v", m.name, order.Kind, order.ID, order.MachineID, m.status.Changing)
	}
	if order.DryRun || m.status.Changing != nil {
		return
	}
	if s.turn == "" && order.Restore == "" {
		s.t.Errorf("%s got the order %s from someone without the turn", m.name, order.Kind)
	}
	m.did(string(order.Kind))
	m.status.Changing, m.status.Ready = &nodeapi.Change{ID: order.ID, Kind: order.Kind}, false
	m.asked = func() {
		m.status.LastChange, m.status.Changing, m.status.Ready, m.asked = m.status.Changing, nil, true, func() {}
		if m.dawdles {
			m.status.Ready = false
		}
		if m.givesUp == order.Kind {
			m.status.LastChange.Failure = "the kubelet does not start"
		} else {
			m.carryOut(order)
		}
	}
	if s.mute {
		panic(http.ErrAbortHandler)
	}
}

func (m *fakeMachine) carryOut(order nodeapi.ChangeOrder) {
	slots := m.status.Slots
	switch order.Kind {
	case nodeapi.ChangeSettings:
		m.settings, m.status.Revision = order.Settings, manifests.RevisionOf(*order.Settings)
	case nodeapi.ChangeControlPlane:
		slots.ControlPlane = order.RootHash
	case nodeapi.ChangeBoot, nodeapi.ChangeRollback:
		if slots.Idle.RootHash != order.RootHash {
			m.site.t.Errorf("%s is to boot %s, and has %v", m.name, order.RootHash, slots.Idle)
		}
		slots.Running, slots.Idle, slots.CanRollBack = slots.Idle, slots.Running, order.Kind == nodeapi.ChangeBoot
		if m.role == pki.ControlPlane {
			slots.ControlPlane, slots.EtcdHeld = order.RootHash, slots.Etcd != slots.Running.Etcd
		}
	case nodeapi.ChangeEtcd:
		slots.Etcd, slots.EtcdHeld = slots.Running.Etcd, false
	case nodeapi.ChangeForget:
		m.restoreID, m.status.ClusterID, m.status.Ready = order.Restore, "", false
	case nodeapi.ChangeRestore:
		m.restoreID = order.Restore
		for _, other := range m.site.machines {
			if other.restoreID == order.Restore {
				other.join()
			}
		}
	}
}
