package cli

import (
	"bytes"
	"crypto/sha256"
	"io"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/imgctl/imgctl/cluster"
	"github.com/imgctl/imgctl/internal/disk/bootdisk"
	"github.com/imgctl/imgctl/internal/disk/delta"
	"github.com/imgctl/imgctl/internal/disk/disktest"
	"github.com/imgctl/imgctl/internal/disk/verity"
	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/internal/operate"
	"github.com/imgctl/imgctl/internal/pki"
	"github.com/imgctl/imgctl/profiles"
)

const fakeSlotSize = 4 << 30

var fakeInventory delta.Inventory

func (s *fakeSite) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// locked returns the version of a component in the shipped profiles.
func (s *fakeSite) locked(component string) string {
	lock, err := profiles.SharedLock()
	s.must(err)
	return lock.Components[component].Version
}

// newRunningCluster is newFakeCluster on the file's settings and a Kubernetes 1.35, with cp1 as etcd's leader.
func newRunningCluster(t *testing.T, settings string) (*fakeSite, map[string]*fakeMachine) {
	t.Helper()
	s, cp1, _, _, _ := newFakeCluster(t)
	t.Setenv("IMGCTL_CACHE", t.TempDir())
	poll := operate.ChangePoll
	operate.ChangePoll = 5 * time.Millisecond
	t.Cleanup(func() { operate.ChangePoll = poll })
	s.writeFile(settings)
	file, err := cluster.Load(cluster.FileName)
	s.must(err)
	machines := map[string]*fakeMachine{}
	s.set(func() {
		s.record.Peers = []string{"cp1.lab.test", "cp2.lab.test", "cp3.lab.test"}
		s.stored, s.cordoned, cp1.status.Etcd.State = map[string]nodeconfig.Settings{}, map[string]bool{}, nodeapi.EtcdLeader
		for _, m := range s.machines {
			own, err := file.Settings(cluster.Selector{Role: nodeconfig.Role(m.role)})
			s.must(err)
			old := nodeapi.Slot{RootHash: "old", Profile: "before", Kubernetes: "v1.35.1", Etcd: s.locked("etcd") + "-old"}
			machines[m.name], m.settings, m.status.Image.Arch, m.status.Slots = m, &own, "amd64", &nodeapi.Slots{Size: fakeSlotSize, Running: old}
			if m.role == pki.ControlPlane {
				m.status.Slots.ControlPlane, m.status.Slots.Etcd = old.RootHash, old.Etcd
			}
		}
	})
	return s, machines
}

// runs gives all machines an image with this version of Kubernetes.
func (s *fakeSite) runs(kubernetes string) {
	s.set(func() {
		for _, m := range s.machines {
			m.status.Slots.Running.Kubernetes = kubernetes
		}
	})
}

// writeUpdate writes a small update with the versions of the shipped profiles.
func (s *fakeSite) writeUpdate(path string, seed byte) {
	root := disktest.Noise(seed, 1<<20)
	head := bootdisk.Head{RootSize: int64(len(root)), UKI: disktest.EFIProgram(nil), Image: imagemeta.Image{
		Profile: "cilium-kpr", Arch: "amd64", SlotSize: fakeSlotSize,
		Versions: map[string]string{"kubernetes": s.locked("kubernetes"), "etcd": s.locked("etcd")},
	}}
	tree, err := verity.Build(s.t.Context(), bytes.NewReader(root), head.RootSize, head.Salt, func(int64) {})
	s.must(err)
	head.RootHash = tree.Root
	encoded, _, err := head.Encode()
	s.must(err)
	start, err := io.ReadAll(io.NewSectionReader(encoded, 0, encoded.Size()))
	s.must(err)
	digest := sha256.Sum256(start)
	s.must(os.WriteFile(path, slices.Concat(start, root, digest[:]), 0o600))
}

func (m *fakeMachine) stage(stream []byte) {
	slots := m.status.Slots
	received, err := delta.Receive(bytes.NewReader(stream))
	if err != nil || slots.ControlPlane != "" && slots.ControlPlane != slots.Running.RootHash {
		m.site.t.Errorf("%s cannot stage with %+v: %v", m.name, slots, err)
		return
	}
	slots.Idle, slots.CanRollBack = nodeapi.SlotOf(received.RootHash.String(), received.Image), false
	// Workers are staged at once, in any order.
	m.site.orders = append(m.site.orders, "stage")
}
