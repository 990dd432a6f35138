package control

import (
	"context"
	"errors"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/google/renameio/v2"

	"github.com/imgctl/imgctl/internal/nodeapi"
)

const (
	snapshotsDir    = "/var/lib/imgctl/snapshots"
	snapshotsToKeep = 3
	// upgradeSpan is how long an upgrade may be under way, over several runs.
	upgradeSpan = 7 * 24 * time.Hour
	stampLayout = "20060102T150405.000Z"
)

// The occasions for a snapshot. Its name starts with one, and each has its own retention.
const (
	beforeRemoval = "before-removal-"
	beforeUpgrade = "before-upgrade-"
	onSchedule    = "scheduled-"
	forBackup     = "backup-"
)

var snapshotName = regexp.MustCompile(`^([a-z-]+-)(\d{8}T[\d.]{10}Z)(-.+)?\.db$`)

// savedSnapshot is one on this control plane's disk.
type savedSnapshot struct {
	occasion, name string
	taken          time.Time
}

func newSnapshot(occasion, suffix string) savedSnapshot {
	now := time.Now().UTC()
	return savedSnapshot{occasion: occasion, name: occasion + now.Format(stampLayout) + suffix + ".db", taken: now}
}

func (s savedSnapshot) path() string { return path.Join(snapshotsDir, s.name) }

// versions returns those that write to etcd now.
func (s *Service) versions() (kubernetes, etcd string) {
	if held := s.node.Store.Get().HeldEtcd; held != nil {
		return s.node.Image.Versions["kubernetes"], held.Version
	}
	return s.node.Image.Versions["kubernetes"], s.node.Image.Versions["etcd"]
}

// savedSnapshots lists them, the oldest first.
func (s *Service) savedSnapshots() (saved []savedSnapshot) {
	entries, _ := os.ReadDir(s.node.Root.Path(snapshotsDir)) // There is no folder before the first.
	for _, entry := range entries {
		if match := snapshotName.FindStringSubmatch(entry.Name()); match != nil {
			taken, _ := time.Parse(stampLayout, match[2]) // A date that does not exist sorts first.
			saved = append(saved, savedSnapshot{occasion: match[1], name: entry.Name(), taken: taken})
		}
	}
	slices.SortFunc(saved, func(a, b savedSnapshot) int { return a.taken.Compare(b.taken) })
	return saved
}

func (c session) snapshot(ctx context.Context, r *removal) error {
	snapshot := newSnapshot(beforeRemoval, "-"+r.Name)
	r.did("save a snapshot of etcd as %s on %s", snapshot.path(), c.node.Store.Get().Name)
	if r.DryRun {
		return nil
	}
	if err := c.saveSnapshot(ctx, r.db, snapshot, snapshotsToKeep); err != nil {
		return nodeapi.Errorf(nodeapi.CodeInternal, "nothing was removed, as etcd's snapshot failed: %v; check etcd, and the space in %s", err, snapshotsDir)
	}
	return nil
}

// SaveSnapshot saves one before an upgrade.
func (s *Service) SaveSnapshot(ctx context.Context) (nodeapi.Outcome, error) {
	snapshot, err := s.takeSnapshot(ctx, beforeUpgrade, snapshotsToKeep)
	return nodeapi.Outcome{Actions: []string{"save a snapshot of etcd as " + snapshot.path() + " on " + s.node.Store.Get().Name}}, err
}

func (s *Service) takeSnapshot(ctx context.Context, occasion string, keep int) (savedSnapshot, error) {
	kubernetes, etcd := s.versions()
	snapshot := newSnapshot(occasion, "-"+kubernetes+"_"+etcd)
	db, err := s.etcd()
	if err != nil {
		return snapshot, err
	}
	if err := s.saveSnapshot(ctx, db, snapshot, keep); err != nil {
		return snapshot, nodeapi.Errorf(nodeapi.CodeInternal, "%v; check etcd, and the space in %s", err, snapshotsDir)
	}
	return snapshot, nil
}

func (s *Service) saveSnapshot(ctx context.Context, db database, snapshot savedSnapshot, keep int) error {
	s.snapshotting.Lock()
	defer s.snapshotting.Unlock()
	dir := s.node.Root.Path(snapshotsDir)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	file, err := renameio.NewPendingFile(path.Join(dir, snapshot.name), renameio.WithTempDir(dir), renameio.WithStaticPermissions(0o600))
	if err != nil {
		return err
	}
	defer func() { _ = file.Cleanup() }()
	if err := db.Snapshot(ctx, file); err != nil {
		return err
	}
	if err := file.CloseAtomicallyReplace(); err != nil {
		return err
	}
	return errors.Join(s.node.Root.SyncDir(snapshotsDir), s.node.Root.SyncDir(path.Dir(snapshotsDir)), s.pruneSnapshots(snapshot, keep))
}

// firstOfUpgrade names the snapshot that is from before all runs of an upgrade, if there is one.
func (s *Service) firstOfUpgrade() string {
	for _, saved := range s.savedSnapshots() {
		if saved.occasion == beforeUpgrade && time.Since(saved.taken) < upgradeSpan {
			return saved.name
		}
	}
	return ""
}

// pruneSnapshots spares the newest whatever the clock has done, and files that are the operator's.
// It also removes the halves that a power cut has left.
func (s *Service) pruneSnapshots(newest savedSnapshot, keep int) error {
	dir, first := s.node.Root.Path(snapshotsDir), s.firstOfUpgrade()
	entries, err := os.ReadDir(dir)
	errs, kept := []error{err}, 1
	for _, entry := range slices.Backward(entries) {
		switch name := entry.Name(); {
		case name == newest.name || !strings.HasPrefix(strings.TrimPrefix(name, "."), newest.occasion):
		case name[0] != '.' && !snapshotName.MatchString(name):
		case name[0] != '.' && kept < keep:
			kept++
		case name == first:
		default:
			errs = append(errs, os.Remove(path.Join(dir, name)))
		}
	}
	return errors.Join(errs...)
}
