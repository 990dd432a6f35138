//go:build e2e

package netns

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/imgctl/imgctl/test/netns/internal/kubeapi"
)

func TestOperatorsOrders(t *testing.T) {
	s := newSite(t, threePeers+noSigner)
	cp1, cp2, cp3 := s.trio(t)
	w1, w2, outdated := s.worker(t, 1), s.worker(t, 2), s.worker(t, 3)
	bringUp(t, cp1, cp2, cp3, w1, w2)
	before := writeWitness(t, cp1)

	t.Run("logs and the support bundle hold no key", func(t *testing.T) { wantNoLeaks(t, cp1, cp2, cp3, w1, w2) })

	stage(t, "rotate and revoke", func(t *testing.T) {
		w2.powerOff(t)
		cp3.powerOff(t)
		s.order(t, "secrets", "rotate")
		s.order(t, "secrets", "revoke", "--yes")
		bringUp(t, w2, cp3)
		eventually(t, func() error {
			report := s.status(t)
			for _, row := range report.Nodes {
				if !row.Ready || row.Status.Generation != 2 || row.Status.Oldest != 2 {
					return fmt.Errorf("%+v has the status %+v", row, row.Status)
				}
			}
			return nil
		})
		before.wantReady(t, cp1, cp2, cp3, w1, w2)
		for _, m := range []*machine{cp1, cp2, w1} {
			if count := strings.Count(m.said(), "node "+m.name+" is ready"); count != 1 {
				t.Errorf("%s has become ready %d times", m.name, count)
			}
		}
		boot(t, outdated)
		outdated.await(t, "revoked")
		wantNoMember(t, outdated)
		outdated.config = s.imgctl(t, "ignition", "--role", "worker")
		outdated.wipe(t)
		bringUp(t, outdated)
	})

	stage(t, "reset a worker", func(t *testing.T) {
		s.order(t, "node", "reset", outdated.name, "--yes")
		<-outdated.off // The rest is the initrd's, which a namespace lacks.
		wantGone(t, cp1, outdated)
	})

	stage(t, "remove a worker", func(t *testing.T) {
		wantText(t, s.refused(t, "node", "replace", "w2", "--yes"), "healthy")
		s.order(t, "node", "remove", "w2", "--yes")
		w2.await(t, "was removed")
		wantGone(t, cp1, w2)
		w2.powerOff(t)
	})

	stage(t, "replace a control plane", func(t *testing.T) {
		wantText(t, s.refused(t, "node", "replace", "cp3", "--yes"), "healthy")
		cp3.config = s.imgctl(t, "ignition", "--role", "control-plane")
		cp3.wipe(t)
		eventually(t, func() error {
			_, err := s.try(t, "node", "replace", "cp3", "--dry-run")
			return err
		})
		wantText(t, s.refused(t, "node", "remove", "cp2", "--yes"), "quorum")
		wantText(t, s.refused(t, "node", "reboot", "cp2", "--yes"), "etcd needs 2 of its 3 voters")
		older := snapshots(t, cp1, cp2)
		s.order(t, "node", "replace", "cp3", "--yes")
		wantSnapshot(t, before, older, cp1, cp2)
		before.wantCluster(t, cp1, cp2)
		wantGone(t, cp1, cp3)
		bringUp(t, cp3)
		before.wantCluster(t, cp1, cp2, cp3)
	})

	stage(t, "remove the founder", func(t *testing.T) {
		s.order(t, "node", "remove", "cp1", "--yes")
		cp1.await(t, "was removed")
		before.wantCluster(t, cp2, cp3)
		wantGone(t, cp2, cp1)
		awaitBalancing(t, w1, cp2, cp3)
		wantRenewals(t, cp2, w1)
	})
}

func wantGone(t *testing.T, controlPlane, m *machine) {
	t.Helper()
	if _, err := kubeapi.Get[kubeapi.Node](t.Context(), controlPlane.api(t), kubeapi.NodesPath+"/"+m.name); !errors.Is(err, kubeapi.ErrNotFound) {
		t.Errorf("reading the Node %s gives %v", m.name, err)
	}
}

func snapshots(t *testing.T, machines ...*machine) map[string]bool {
	all := map[string]bool{}
	for _, m := range machines {
		paths, err := filepath.Glob(m.path("/var/lib/imgctl/snapshots/*"))
		must(t, err)
		for _, path := range paths {
			all[path] = true
		}
	}
	return all
}

func wantSnapshot(t *testing.T, w witness, older map[string]bool, machines ...*machine) {
	t.Helper()
	for path := range snapshots(t, machines...) {
		if !older[path] && bytes.Contains(readFile(t, path), []byte("/registry/secrets/default/"+w.name)) {
			return
		}
	}
	t.Error("there is no new snapshot that holds the witness")
}
