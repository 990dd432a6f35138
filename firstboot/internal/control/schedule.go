package control

import (
	"context"
	"os"
	"time"

	"github.com/imgctl/imgctl/firstboot/internal/kube"
	"github.com/imgctl/imgctl/internal/nodeapi"
)

// scheduleEvery is how often the schedule is looked at, and so how soon a snapshot that failed is tried again.
const scheduleEvery = 30 * time.Second

// snapshotWhenDue goes by the snapshots on disk, so that restarts neither skip one nor add any.
func (s *Service) snapshotWhenDue(ctx context.Context) {
	plan, t := s.node.Config.Snapshots.OrDefault(), &s.tending
	if plan.Off || time.Since(t.scheduledAt) < scheduleEvery {
		return
	}
	t.scheduledAt = time.Now()
	// The first is due one period after this control plane got its keys.
	joined, err := os.Stat(s.node.Root.Path(kube.PKIDir + "/ca.key"))
	if err != nil {
		return
	}
	last := joined.ModTime()
	for _, saved := range s.savedSnapshots() {
		// One from a clock that was far ahead must not hold the schedule up.
		if saved.occasion == onSchedule && time.Until(saved.taken) < plan.Every {
			last = saved.taken
		}
	}
	if time.Since(last).Abs() < plan.Every {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, nodeapi.LongTimeout)
	defer cancel()
	_, err = s.takeSnapshot(ctx, onSchedule, plan.Keep)
	if err != nil && !t.snapshotFailed {
		s.node.Note("the scheduled snapshot is late: " + err.Error())
	}
	t.snapshotFailed = err != nil
}

// LastSnapshot returns when the newest on this control plane's disk was taken, or zero.
func (s *Service) LastSnapshot() (taken time.Time) {
	for _, saved := range s.savedSnapshots() {
		taken = saved.taken
	}
	return taken
}
