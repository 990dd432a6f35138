package control

import (
	"context"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/imgctl/imgctl/internal/backup"
	"github.com/imgctl/imgctl/internal/nodeapi"
)

// namedVersions matches the end of a snapshot's name: one from before an upgrade is of the older versions.
var namedVersions = regexp.MustCompile(`Z-(v[^_]+)_(v[^_]+)\.db$`)

// Members lists etcd's members.
func (s *Service) Members(ctx context.Context) ([]nodeapi.EtcdMember, error) {
	db, err := s.node.Etcd()
	if err != nil {
		return nil, err
	}
	members, err := db.Describe(ctx)
	return members, etcdError(err)
}

// Backup writes a snapshot with the keys that it takes to use it. A saved one needs neither Kubernetes nor etcd.
func (s *Service) Backup(ctx context.Context, request nodeapi.BackupRequest, w io.Writer) error {
	cluster := s.node.Store.Get().Cluster
	if cluster == nil {
		return errNoMember
	}
	keys, err := s.sharedKeys()
	if err != nil {
		return err
	}
	which, err := s.pickSnapshot(ctx, request.Saved)
	if err != nil {
		return err
	}
	file, err := os.Open(s.node.Root.Path(which.path()))
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	kubernetes, etcd := s.versions()
	if match := namedVersions.FindStringSubmatch(which.name); match != nil {
		kubernetes, etcd = match[1], match[2]
	}
	return backup.Write(w, backup.Description{
		Cluster: cluster.Name, ClusterID: cluster.ID, Taken: which.taken, Kubernetes: kubernetes, Etcd: etcd,
		Fixed: s.node.Config.Fixed(), Oldest: s.node.Oldest(), Keys: keys,
	}, file, info.Size())
}

func (s *Service) pickSnapshot(ctx context.Context, name string) (savedSnapshot, error) {
	if name == "" {
		return s.takeSnapshot(ctx, forBackup, 1)
	}
	saved := s.savedSnapshots()
	names := []string{"none"}
	for i, snapshot := range slices.Backward(saved) {
		if name == snapshot.name || name == nodeapi.LatestSnapshot {
			return saved[i], nil
		}
		names = append(names, snapshot.name)
	}
	return savedSnapshot{}, nodeapi.Errorf(nodeapi.CodeNotFound, "this control plane has no snapshot %.80q; it has %s", name, strings.Join(names[min(1, len(saved)):], ", "))
}
