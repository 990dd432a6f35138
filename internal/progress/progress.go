// Package progress reports long steps, with the time that each has left.
package progress

import (
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/term"
)

const (
	terminalInterval = 500 * time.Millisecond
	logInterval      = 20 * time.Second
	clearLine        = "\r\x1b[K"
)

// Reporter shows one step at a time: on a terminal as a line that updates, elsewhere as log lines.
type Reporter struct {
	out      io.Writer
	terminal bool
}

// New returns a Reporter that writes to out, or nowhere if that is nil.
func New(out io.Writer) *Reporter {
	if out == nil {
		out = io.Discard
	}
	file, ok := out.(*os.File)
	return &Reporter{out: out, terminal: ok && term.IsTerminal(int(file.Fd()))}
}

// Note writes a line between steps.
func (r *Reporter) Note(line string) { fmt.Fprintln(r.out, line) }

// Step counts the work of a running step, in any unit. It is safe for concurrent use.
type Step struct{ done, total atomic.Int64 }

// Expect adds to the work that the step has to do.
func (s *Step) Expect(work int64) { s.total.Add(work) }

// Advance adds to the work done. A retry may take work back.
func (s *Step) Advance(work int64) { s.done.Add(work) }

// Set replaces both counts.
func (s *Step) Set(done, total int64) {
	s.done.Store(done)
	s.total.Store(total)
}

// Write counts bytes as work.
func (s *Step) Write(p []byte) (int, error) {
	s.Advance(int64(len(p)))
	return len(p), nil
}

// Run shows a step while work runs.
func (r *Reporter) Run(name string, work func(*Step) error) error {
	step, start := new(Step), time.Now()
	interval, prefix, suffix := logInterval, "", "\n"
	if r.terminal {
		interval, prefix, suffix = terminalInterval, clearLine, ""
	}
	finished := make(chan struct{})
	var drawing sync.WaitGroup
	drawing.Go(func() {
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		for {
			select {
			case <-finished:
				return
			case <-ticker.C:
				fmt.Fprintf(r.out, "%s%s: %s%s", prefix, name, describe(step.done.Load(), step.total.Load(), time.Since(start)), suffix)
			}
		}
	})
	err := work(step)
	close(finished)
	drawing.Wait()

	outcome := "done in"
	if err != nil {
		outcome = "stopped after"
	}
	fmt.Fprintf(r.out, "%s%s: %s %s\n", prefix, name, outcome, time.Since(start).Round(100*time.Millisecond))
	return err
}

func describe(done, total int64, elapsed time.Duration) string {
	if done <= 0 || done >= total {
		return fmt.Sprintf("running for %s", elapsed.Round(time.Second))
	}
	left := time.Duration(float64(elapsed) * float64(total-done) / float64(done))
	return fmt.Sprintf("%d%%, about %s left", 100*done/total, max(left.Round(time.Second), time.Second))
}
