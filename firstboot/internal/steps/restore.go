package steps

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/imgctl/imgctl/firstboot/internal/control"
	"github.com/imgctl/imgctl/firstboot/internal/etcd"
	"github.com/imgctl/imgctl/firstboot/internal/state"
	"github.com/imgctl/imgctl/internal/backup"
	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/internal/nodeconfig"
)

const (
	// backupDir lies on etcd's disk, so that the data can be renamed into place.
	backupDir = "/var/lib/etcd/restoring"
	// backupDescription is written last, so it says that backupData is whole.
	backupDescription = backupDir + "/backup.json"
	backupData        = backupDir + "/data"
	// revisionBump puts etcd's revision past any that a kubelet or a controller has seen, so that each drops its cache.
	revisionBump = "1000000000"
)

// ReceiveBackup turns a backup into a data folder for this control plane's etcd. It touches nothing in use.
func (n *Node) ReceiveBackup(ctx context.Context, archive io.Reader) (outcome nodeapi.Outcome, err error) {
	release, err := n.occupy()
	if err != nil {
		return outcome, err
	}
	defer release()
	known := n.Store.Get()
	if known.Name == "" || len(known.Addresses) == 0 {
		return outcome, nodeapi.Errorf(nodeapi.CodeNotReady, "this machine has no name or address yet; see `imgctl status`")
	}
	description, snapshot, err := backup.Read(archive)
	if err != nil {
		return outcome, nodeapi.Errorf(nodeapi.CodeInvalid, "%v", err)
	}
	if err := n.checkBackup(description); err != nil {
		return outcome, err
	}
	const snapshotPath = backupDir + "/snapshot.db"
	if err := n.Root.Remove(backupDescription, backupDir); err != nil {
		return outcome, err
	}
	// What a failure leaves may have filled the disk of a running etcd.
	defer func() {
		if err != nil {
			err = errors.Join(err, n.Root.Remove(backupDir))
		}
	}()
	if err := n.save(snapshotPath, snapshot); err != nil {
		return outcome, err
	}
	peerURL := etcd.PeerURL(known.Addresses[0])
	_, err = n.System.Run(ctx, "etcdutl", "snapshot", "restore", snapshotPath, "--data-dir", backupData, "--name", known.Name,
		"--initial-cluster", known.Name+"="+peerURL, "--initial-advertise-peer-urls", peerURL, "--initial-cluster-token", rand.Text(),
		"--bump-revision", revisionBump, "--mark-compacted")
	if err := errors.Join(err, n.Root.Remove(snapshotPath)); err != nil {
		return outcome, err
	}
	n.System.Sync()
	text, _ := json.Marshal(description) // It came from JSON.
	return nodeapi.Outcome{Actions: []string{"check the backup on " + known.Name}}, n.Root.WriteFile(backupDescription, text, 0o600)
}

func (n *Node) save(path string, data io.Reader) error {
	if err := os.MkdirAll(n.Root.Path(backupDir), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(n.Root.Path(path), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, data)
	return errors.Join(err, file.Close())
}

func (n *Node) checkBackup(d backup.Description) error {
	if d.Cluster != n.Config.Cluster || d.ClusterID == "" {
		return refuse("the backup is of the cluster %.80q, and this machine's config is for %s", d.Cluster, n.Config.Cluster)
	}
	for field, value := range n.Config.Fixed() {
		if was, named := d.Fixed[field]; named && was != value && field != nodeconfig.KubeProxyMode {
			return refuse("%s is %q on this machine and %.80q in the backup; boot it with a config that has the backup's", field, value, was)
		}
	}
	for program, was := range map[string]string{"kubernetes": d.Kubernetes, "etcd": d.Etcd} {
		has := n.Image.Versions[program]
		if steps := imagemeta.Minor(has) - imagemeta.Minor(was); steps < 0 || steps > 1 {
			return refuse("the backup is from %s %.40s, and this machine has %s; boot it from an image with that minor version or the next", program, was, has)
		}
	}
	for _, path := range control.SharedKeyPaths {
		if len(d.Keys[path]) == 0 {
			return nodeapi.Errorf(nodeapi.CodeInvalid, "the backup lacks %s; use another", path)
		}
	}
	return nil
}

// restore starts the cluster's life anew, with this machine as a member that did not found it: so
// nothing that founding does, such as making keys or installing add-ons, is done again.
func (n *Node) restore(ctx context.Context, change state.Change) (sequel, error) {
	next := restartDaemon
	if change.Before.Member {
		next = rebootMachine
	}
	if cluster := n.Store.Get().Cluster; cluster != nil && cluster.Founder == founderOf(change) {
		return next, n.Root.Remove(backupDir)
	}
	if _, err := n.forget(ctx, change); err != nil {
		return goOn, err
	}
	var description backup.Description
	if text, err := n.Root.ReadFile(backupDescription); err != nil || json.Unmarshal(text, &description) != nil {
		return goOn, errors.New("the backup that was sent is gone or damaged; run `imgctl etcd restore` again")
	}
	for _, path := range control.SharedKeyPaths {
		if err := n.Root.WriteFile(path, description.Keys[path], 0o600); err != nil {
			return goOn, err
		}
	}
	if n.Root.Exists(backupData + "/member") {
		if err := os.Rename(n.Root.Path(backupData+"/member"), n.Root.Path(etcdData)); err != nil {
			return goOn, err
		}
	}
	n.System.Sync()
	if err := n.Root.WriteFile(etcdMark, nil, 0o600); err != nil {
		return goOn, err
	}
	err := n.Store.Update(func(s *state.State) {
		s.Cluster = &state.Cluster{Name: description.Cluster, ID: description.ClusterID, Founder: founderOf(change)}
		s.EtcdMembers, s.Done = map[string]string{s.Name: etcd.PeerURL(s.Addresses[0])}, []string{keyMade, formed, voter}
		s.Record.Oldest, s.Awaits, s.Restored = max(s.Record.Oldest, description.Oldest), "", true
	})
	if err != nil {
		return goOn, err
	}
	return next, n.Root.Remove(backupDir)
}

// resume lets a restored control plane serve.
func (n *Node) resume(ctx context.Context) error {
	if !n.Store.Get().Restored {
		return nil
	}
	if err := n.Control.Resume(ctx, n.api()); err != nil {
		return fmt.Errorf("take over the restored cluster's records: %w", err)
	}
	return n.Store.Update(func(s *state.State) { s.Restored = false })
}
