//go:build e2e

package test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"
)

// cost is what a command took. cpu includes the programs that it ran. peakMiB does not, and largestMiB
// is the peak of whichever process was largest.
type cost struct {
	wall, cpu           time.Duration
	peakMiB, largestMiB float64
	log                 string
}

// measure runs a command that must succeed.
func measure(b *testing.B, cmd *exec.Cmd) (took cost) {
	b.Helper()
	var log bytes.Buffer
	cmd.Stdout, cmd.Stderr = &log, &log
	// What was written before must not be charged to this command.
	must(b, exec.Command("sync").Run())
	start := time.Now()
	must(b, cmd.Start())
	ended := make(chan error)
	go func() { ended <- cmd.Wait() }()
	for {
		select {
		case err := <-ended:
			if err != nil {
				b.Fatalf("%s: %v\n%s", cmd, err, log.Bytes()[max(0, log.Len()-4000):])
			}
			took.wall, took.cpu = time.Since(start), cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime()
			took.largestMiB = float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024
			took.log = log.String()
			return took
		case <-time.After(20 * time.Millisecond):
			took.peakMiB = max(took.peakMiB, highWaterMiB(cmd.Process.Pid))
		}
	}
}

// highWaterMiB is zero once the process has ended.
func highWaterMiB(pid int) float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, line, _ := strings.Cut(string(status), "VmHWM:")
	var kib float64
	_, _ = fmt.Sscan(line, &kib)
	return kib / 1024
}

// reportAgainst puts two times and their ratio in the place of the benchmark's own, which includes its setup.
func reportAgainst(b *testing.B, what string, own, baseline time.Duration) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(own.Seconds(), what+"-s")
	b.ReportMetric(baseline.Seconds(), what+"-baseline-s")
	b.ReportMetric(own.Seconds()/baseline.Seconds(), what+"-x-baseline")
}
