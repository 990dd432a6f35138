package election

import (
	"context"
	"fmt"
)

// stand founds a cluster, or returns the objections that made it stand down.
//
// A disk never stops being a member, and a wiped one has a new identity. So two rounds with the
// same identities prove that at one moment, between them, no peer was a member; and a peer that
// was joining or standing then would have shown it in the second. Whoever stands later must ask
// this machine, which is busy until its disk says that it is a member.
func (e *Elector) stand(ctx context.Context, v view, skipped []string) (objections string, err error) {
	if !e.busy.CompareAndSwap(false, true) {
		return "this machine is busy founding or joining", nil
	}
	if objections := e.canvass(ctx, v, skipped); objections != "" {
		e.busy.Store(false)
		return objections, nil
	}
	// An order that was given up on must not take effect: the skipped peers may be on again.
	if err := ctx.Err(); err != nil {
		e.busy.Store(false)
		return "", err
	}
	return "", e.found()
}

func (e *Elector) canvass(ctx context.Context, v view, skipped []string) (objections string) {
	if e.isMember() {
		return "this machine has become a member"
	}
	first := e.poll(ctx, v.others(skipped))
	if objections := e.objections(v, skipped, first); objections != "" {
		return objections
	}
	second := e.poll(ctx, v.others(skipped))
	if objections := e.objections(v, skipped, second); objections != "" {
		return objections
	}
	for i, r := range second {
		if r.machineID != first[i].machineID {
			return r.host + " changed its identity between two questions"
		}
	}
	return ""
}

// found records the cluster and ends busy. A write that failed may have reached the disk all the
// same, so then the machine stays busy and its next round writes again.
func (e *Elector) found() error {
	if !e.isMember() {
		if err := e.world.Found(); err != nil {
			e.unrecorded.Store(true)
			return fmt.Errorf("record the new cluster: %w", err)
		}
	}
	e.busy.Store(false)
	return nil
}
