package cli

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"github.com/imgctl/imgctl/internal/backup"
	"github.com/imgctl/imgctl/internal/disk/disktest"
	"github.com/imgctl/imgctl/internal/nodeapi"
)

// newBackedUpCluster has lab.backup, of the archive that it returns.
func newBackedUpCluster(t *testing.T) (*fakeSite, map[string]*fakeMachine, []byte) {
	t.Helper()
	s, m := newRunningCluster(t, threePeers)
	var archive bytes.Buffer
	snapshot := strings.Repeat("a secret ", 20_000)
	description := backup.Description{Cluster: "lab", Fixed: m["cp1"].settings.Config.Fixed(), Oldest: 1}
	s.must(backup.Write(&archive, description, strings.NewReader(snapshot), int64(len(snapshot))))
	s.set(func() { m["cp1"].backup = archive.Bytes() })
	s.must(os.Remove("secrets/backup.key")) // An earlier release made none.
	s.run(0, "etcd snapshot -o lab.backup", "Back up secrets/ again")
	return s, m, archive.Bytes()
}

func TestEtcdMembers(t *testing.T) {
	s, _ := newRunningCluster(t, threePeers)
	s.run(0, "etcd members", "cp1 8e9e leader - 3.0 MiB")
	s.run(0, "etcd members --json", `"id": "8e9e"`)
}

func TestSnapshotIsPrivateAndWholeOrAbsent(t *testing.T) {
	s, m, archive := newBackedUpCluster(t)
	s.run(exitInvalid, "etcd snapshot -o lab.backup", "never overwritten")
	data, _ := os.ReadFile("lab.backup")
	if info, err := os.Stat("lab.backup"); err != nil || info.Mode().Perm() != 0o600 || bytes.Contains(data, []byte("a secret")) {
		t.Errorf("got %v, %v", info, err)
	}
	s.set(func() { m["cp2"].backup = archive[:len(archive)/2] })
	s.run(1, "etcd snapshot -o cut.backup --node cp2", "unexpected EOF")
	if _, err := os.Stat("cut.backup"); err == nil {
		t.Error("a part of a backup was left")
	}
}

func TestASavedSnapshotIsTakenFromWhoeverHasIt(t *testing.T) {
	s, m, archive := newBackedUpCluster(t)
	s.set(func() { m["cp1"].backup, m["cp2"].backup, m["cp3"].backup = nil, nil, archive })
	s.run(0, "etcd snapshot -o saved.backup --saved latest", "from cp3")
	s.run(1, "etcd snapshot -o none.backup --saved latest --node cp1", "has no snapshot")
}

func TestRestoreOntoWipedMachines(t *testing.T) {
	s, m, archive := newBackedUpCluster(t)
	s.run(0, "secrets rotate --offline")
	s.set(func() {
		for _, machine := range m {
			machine.joined, machine.status.ClusterID, machine.status.Ready, machine.status.Etcd = false, "", false, nil
		}
		m["cp3"].status.ClusterID = "an empty one"
	})
	s.run(exitInvalid, "etcd restore lab.backup", "The data of cp3 is set aside")
	s.run(0, "etcd restore lab.backup --dry-run", "start cp1 from the backup")
	s.expectOrders()
	s.run(0, "etcd restore lab.backup --yes --node cp2", "imgctl status --wait")
	s.expectOrders("cp2 backup", "cp1 forget", "cp3 forget", "cp2 restore", "cp2 credentials generation=2 oldest=1")
	if !bytes.Equal(m["cp2"].backup, archive) {
		t.Error("cp2 got another archive")
	}
}

func TestRestoreAccountsForEveryControlPlane(t *testing.T) {
	s, m, _ := newBackedUpCluster(t)
	m["cp3"].powerOff()
	s.run(1, "etcd restore lab.backup --yes", "cp3.lab.test does not answer")
	s.run(1, "etcd restore lab.backup --yes --address cp1.lab.test --without cp3.lab.test", "cp2.lab.test does not answer")
	s.run(exitInvalid, "etcd restore lab.backup --yes --without cp2.lab.test", "answers")
	s.run(exitInvalid, "etcd restore lab.backup --yes --without cp4.lab.test", "no entry")
	s.expectOrders()
	s.set(func() { m["cp2"].givesUp = nodeapi.ChangeForget })
	s.run(1, "etcd restore lab.backup --yes --without cp3.lab.test", "cp2 gave up")
	s.expectOrders("cp1 backup", "cp2 forget")
	s.set(func() { m["cp2"].givesUp = "" })
	s.run(0, "etcd restore lab.backup --yes --without cp3.lab.test")
	s.expectOrders("cp1 backup", "cp2 forget", "cp1 restore")
}

func TestRestoreChecksTheWholeBackupFirst(t *testing.T) {
	s, _, archive := newBackedUpCluster(t)
	s.writeFile(threePeers + "network: {dnsDomain: other.local}\n")
	s.run(exitInvalid, "etcd restore lab.backup --yes", "network.dnsDomain")
	s.writeFile(threePeers)
	s.run(exitInvalid, "etcd restore cluster.yaml --yes", "not a whole backup")
	disktest.Flip(t, "lab.backup", int64(len(archive)))
	s.run(exitInvalid, "etcd restore lab.backup --yes", "not a whole backup")
	s.expectOrders()
}
