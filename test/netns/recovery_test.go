//go:build e2e

package netns

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/imgctl/imgctl/test/netns/internal/kubeapi"
)

const day = 24 * time.Hour

func TestCertificatesRenew(t *testing.T) {
	s := newSite(t, threePeers+noSigner)
	cp1, cp2, cp3 := s.trio(t)
	controlPlanes, w1 := []*machine{cp1, cp2, cp3}, s.worker(t, 1)
	bringUp(t, cp1, cp2, cp3, w1)
	before := writeWitness(t, cp1)
	wantText(t, s.order(t, "certs", "check"), "apiserver.crt")
	bootAfter := func(t *testing.T, ahead time.Duration) {
		later := newUsr(t, ahead)
		for _, m := range s.machines {
			m.powerOff(t)
			m.usr = later
		}
		bringUp(t, s.machines...)
	}
	wantRenewed := func(t *testing.T, ahead time.Duration) {
		for _, m := range controlPlanes {
			if left := time.Until(endOf(t, m, "etcd/peer")) - ahead; left < 360*day {
				t.Errorf("%s has a certificate with %s left", m.name, left)
			}
		}
		before.wantCluster(t, controlPlanes...)
		before.wantNodes(t, cp1, w1)
	}

	stage(t, "after 400 days off", func(t *testing.T) {
		bootAfter(t, 400*day)
		wantRenewed(t, 400*day)
		wantText(t, w1.said(), "no valid certificate left")
	})

	stage(t, "before they end, one at a time", func(t *testing.T) {
		var mu sync.Mutex
		renewing := 0
		for _, m := range controlPlanes {
			m.cutAt = func(line string) bool {
				mu.Lock()
				defer mu.Unlock()
				if strings.Contains(line, "will renew the certificates") {
					if renewing++; renewing > 1 {
						t.Errorf("%s renews while another does", m.name)
					}
				} else if strings.Contains(line, "the change is kept") {
					renewing--
				}
				return false
			}
		}
		bootAfter(t, 700*day)
		wantText(t, s.refused(t, "certs", "check"), "apiserver.crt")
		for _, m := range controlPlanes {
			m.await(t, "the change is kept")
		}
		wantRenewed(t, 700*day)
	})
}

func TestRestoreOntoWipedControlPlanes(t *testing.T) {
	s := newSite(t, threePeers+"components: {etcd: {snapshots: {every: 1m, keep: 1}}, kubelet: {config: {serverTLSBootstrap: false}}}\n")
	cp1, cp2, cp3 := s.trio(t)
	controlPlanes, w1 := []*machine{cp1, cp2, cp3}, s.worker(t, 1)
	revoked := s.add(t, "w2", 22, w1.config)
	bringUp(t, cp1, cp2, cp3, w1)
	before := writeWitness(t, cp1)
	wantText(t, s.order(t, "etcd", "members"), "cp1", "cp2", "cp3", "leader")
	s.order(t, "etcd", "snapshot", "-o", "cluster.backup")
	if file := readFile(t, s.dir+"/cluster.backup"); bytes.Contains(file, []byte(before.name)) || !bytes.HasPrefix(file, []byte("age-encryption.org/v1")) {
		t.Error("the backup is not encrypted")
	}

	stage(t, "a snapshot is saved on schedule", func(t *testing.T) {
		eventually(t, func() error {
			if saved, _ := filepath.Glob(cp1.path("/var/lib/imgctl/snapshots/scheduled-*")); len(saved) != 1 {
				return errors.New("there is not one")
			}
			return nil
		})
		s.order(t, "etcd", "snapshot", "--saved", "latest", "--node", "cp1", "-o", "scheduled.backup")
		response, err := http.Get("http://192.0.2.11:7446/metrics")
		must(t, err)
		defer response.Body.Close()
		figures, err := io.ReadAll(response.Body)
		must(t, err)
		wantText(t, string(figures), "imgctl_ready 1", "imgctl_etcd_snapshot_age_seconds ", `imgctl_step_duration_seconds{step="kubeadm"}`, `{path="/etc/kubernetes/pki/apiserver.crt"}`)
	})

	// The backup knows nothing of this.
	s.order(t, "secrets", "rotate")
	s.order(t, "secrets", "revoke", "--yes")
	for _, m := range controlPlanes {
		m.config = s.imgctl(t, "ignition", "--role", "control-plane")
		m.wipe(t)
	}
	// Left alone, they found an empty cluster.
	bringUp(t, controlPlanes...)
	if cp1.state().Cluster.ID == before.clusterID {
		t.Fatal("the control planes were not wiped")
	}

	restored := make(chan error)
	go func() {
		_, err := s.try(t, "etcd", "restore", "cluster.backup", "--node", "cp2", "--yes")
		restored <- err
	}()
	for _, m := range []*machine{cp1, cp3, cp2} {
		select {
		case <-m.off:
		case err := <-restored:
			t.Fatalf("the restore ended before %s rebooted: %v", m.name, err)
		}
		m.powerOff(t)
		m.boot(t)
	}
	must(t, <-restored)
	before.etcdID = cp2.etcdList(t).Header.ClusterID
	before.wantReady(t, cp1, cp2, cp3, w1)
	before.wantCluster(t, controlPlanes...)

	since := time.Now()
	eventually(t, func() error {
		if renewed, _ := time.Parse(time.RFC3339, get[kubeapi.Lease](t, cp1.api(t), kubeapi.LeasesPath+"/w1").Spec.RenewTime); renewed.Before(since) {
			return errors.New("the worker does not follow the restored cluster")
		}
		return nil
	})
	boot(t, revoked)
	revoked.await(t, "generation 1 is revoked")
}
