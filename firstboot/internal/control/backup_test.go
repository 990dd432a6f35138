package control

import (
	"bytes"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/imgctl/imgctl/firstboot/internal/kube"
	"github.com/imgctl/imgctl/firstboot/internal/state"
	"github.com/imgctl/imgctl/internal/backup"
	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/internal/pki"
)

// schedule sets a plan for a control plane that has just got its keys.
func (s *site) schedule(plan nodeconfig.Snapshots) {
	s.node.Config.Snapshots = plan
	check(os.Chtimes(s.node.Root.Path(kube.PKIDir+"/ca.key"), time.Now(), time.Now()))
}

func (s *site) wantSnapshotsAfter(pause time.Duration, occasions ...string) {
	s.tb.Helper()
	time.Sleep(pause)
	check(s.Tend(s.ctx))
	var got []string
	for _, saved := range s.savedSnapshots() {
		got = append(got, saved.occasion)
	}
	if !slices.Equal(got, occasions) {
		s.tb.Errorf("got %q, want %q", got, occasions)
	}
}

func TestScheduledSnapshotsOutlastRestartsAndSpareOtherOccasions(t *testing.T) {
	inSite(t, func(t *testing.T, s *site) {
		s.schedule(nodeconfig.Snapshots{Every: time.Hour, Keep: 2})
		must(s.SaveSnapshot(s.ctx))
		s.wantSnapshotsAfter(59*time.Minute, beforeUpgrade)
		s.wantSnapshotsAfter(time.Minute, beforeUpgrade, onSchedule)
		s.start(s.node)
		s.wantSnapshotsAfter(time.Minute, beforeUpgrade, onSchedule)
		for range 2 {
			s.wantSnapshotsAfter(time.Hour, beforeUpgrade, onSchedule, onSchedule)
		}
		if age := time.Since(s.LastSnapshot()); age != 0 {
			t.Errorf("the newest is %s old", age)
		}
	})
}

func TestFailedScheduledSnapshotIsNotedOnceAndTriedAgain(t *testing.T) {
	inSite(t, func(t *testing.T, s *site) {
		s.schedule(nodeconfig.Snapshots{Off: true})
		s.wantSnapshotsAfter(24 * time.Hour)
		s.node.Config.Snapshots.Off, s.db.noSnapshot, s.notes = false, true, nil
		s.wantSnapshotsAfter(scheduleEvery)
		s.wantSnapshotsAfter(scheduleEvery)
		s.db.noSnapshot = false
		s.wantSnapshotsAfter(scheduleEvery, onSchedule)
		if len(s.notes) != 1 || !strings.Contains(s.notes[0], "is late") {
			t.Errorf("noted %q", s.notes)
		}
	})
}

func TestRetentionSparesAFileThatOnlyStartsLikeASnapshot(t *testing.T) {
	inSite(t, func(t *testing.T, s *site) {
		const mine = snapshotsDir + "/" + forBackup + "of-monday.db"
		check(s.node.Root.WriteFile(mine, nil, 0o600))
		check(s.Backup(s.ctx, nodeapi.BackupRequest{}, io.Discard))
		if _, err := s.node.Root.ReadFile(mine); err != nil {
			t.Error(err)
		}
	})
}

func TestBackupHoldsTheKeysAndASavedOneNeedsNoEtcd(t *testing.T) {
	inSite(t, func(t *testing.T, s *site) {
		s.refused(s.Backup(s.ctx, nodeapi.BackupRequest{Saved: nodeapi.LatestSnapshot}, io.Discard), nodeapi.CodeNotFound, "it has none")
		taken := time.Now()
		check(s.Backup(s.ctx, nodeapi.BackupRequest{}, io.Discard))
		for _, saved := range []string{"", nodeapi.LatestSnapshot, s.savedSnapshots()[0].name} {
			var archive bytes.Buffer
			check(s.Backup(s.ctx, nodeapi.BackupRequest{Saved: saved}, &archive))
			d, snapshot, err := backup.Read(&archive)
			check(err)
			if d.ClusterID != "c1" || !d.Taken.Equal(taken) || d.Oldest != 1 || len(d.Keys) != len(SharedKeyPaths) || string(must(io.ReadAll(snapshot))) != "1 members" {
				t.Errorf("%q: of %s at %s, with %d keys", saved, d.ClusterID, d.Taken, len(d.Keys))
			}
			s.db.noSnapshot, s.api.down = true, true
			time.Sleep(time.Hour)
		}
		s.refused(s.Backup(s.ctx, nodeapi.BackupRequest{Saved: "../state.json"}, io.Discard), nodeapi.CodeNotFound, "it has "+forBackup)
		s.refused(s.Backup(s.ctx, nodeapi.BackupRequest{}, io.Discard), nodeapi.CodeInternal, "the stream broke")
	})
}

func TestResumeFreesThisMachinesPlaceAndKeepsRevocations(t *testing.T) {
	for _, name := range []string{"cp1", "renamed"} {
		inSite(t, func(t *testing.T, s *site) {
			s.kubelet("cp1", at(1))
			s.member(pki.ControlPlane, "cp2", at(2))
			check(s.node.Store.Update(func(known *state.State) { known.Name, known.MachineID = name, "wiped" }))
			s.node.Oldest = func() int { return 3 }
			c := must(s.open())
			check(s.Resume(s.ctx, c.api))
			record, _, err := c.ledger.Record(s.ctx)
			if err != nil || record.Oldest != 3 || record.Serial < time.Now().Unix() {
				t.Errorf("%s: got %+v, %v", name, record, err)
			}
			if claims := must(c.ledger.Claims(s.ctx)); len(claims) != 1 || claims[0].Name != "cp2" || s.api.has(nodePath("cp1")) != (name == "cp1") {
				t.Errorf("%s: left %+v", name, claims)
			}
		})
	}
}

func TestRerunsOfAnUpgradeSpareItsFirstSnapshot(t *testing.T) {
	inSite(t, func(t *testing.T, s *site) {
		for range 2 {
			began := time.Now()
			for range 5 {
				must(s.SaveSnapshot(s.ctx))
				time.Sleep(time.Hour)
			}
			if saved := s.savedSnapshots(); len(saved) != snapshotsToKeep+1 || !saved[0].taken.Equal(began) {
				t.Errorf("kept %v", saved)
			}
			time.Sleep(upgradeSpan)
		}
	})
}
