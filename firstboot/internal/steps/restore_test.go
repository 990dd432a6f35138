package steps

import (
	"bytes"
	"strings"
	"testing"

	"github.com/imgctl/imgctl/firstboot/internal/control"
	"github.com/imgctl/imgctl/internal/backup"
)

func TestAnUploadThatBreaksOffLeavesNothingOnEtcdsDisk(t *testing.T) {
	simulate(t, func(t *testing.T, m *machine) {
		m.install(older, newer)
		m.mustBoot()
		versions, keys := m.node.Image.Versions, map[string][]byte{}
		for _, path := range control.SharedKeyPaths {
			keys[path] = []byte("key")
		}
		const size = 1 << 16
		var archive bytes.Buffer
		m.must(backup.Write(&archive, backup.Description{
			Cluster: m.node.Config.Cluster, ClusterID: "c1", Kubernetes: versions["kubernetes"], Etcd: versions["etcd"], Keys: keys,
		}, bytes.NewReader(make([]byte, size)), size))
		archive.Truncate(archive.Len() - size/2)
		_, err := m.node.ReceiveBackup(t.Context(), &archive)
		if err == nil || !strings.Contains(err.Error(), "unexpected EOF") || m.root.Exists(backupDir) {
			t.Errorf("got %v, and the folder is there: %v", err, m.root.Exists(backupDir))
		}
	})
}

func TestKeysAreSetAsideThoughEtcdsDataIsAway(t *testing.T) {
	simulate(t, func(t *testing.T, m *machine) {
		m.mustBoot()
		m.must(m.root.Remove(etcdData))
		m.must(m.node.setClusterAside("/aside"))
		if key := control.EncryptionKeyPath; m.read(key) == "" || m.read("/aside/keys"+key) != m.read(key) {
			t.Error("the copy differs, or the key is gone")
		}
	})
}
