package vm

import (
	"math"
	"time"
)

func rdtsc() uint64

// measureTSCKHz returns the rate of the host's time stamp counter, which an emulated guest reads
// as its own. Linux tells it only to root.
func measureTSCKHz() int {
	startTicks, start := sampleTSC()
	time.Sleep(20 * time.Millisecond)
	endTicks, end := sampleTSC()
	return int(float64(endTicks-startTicks) / end.Sub(start).Seconds() / 1000)
}

// sampleTSC keeps the tightest of several readings, since a busy host may interrupt any one.
func sampleTSC() (ticks uint64, at time.Time) {
	tightest := uint64(math.MaxUint64)
	for range 10 {
		before := rdtsc()
		now := time.Now()
		if took := rdtsc() - before; took < tightest {
			tightest, ticks, at = took, before, now
		}
	}
	return ticks, at
}
