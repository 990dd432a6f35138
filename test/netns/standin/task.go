//go:build e2e

package main

import (
	"context"
	"fmt"
	"io"
	"os/exec"
	"syscall"
	"time"
)

// task is something that is started again whenever it ends, until it is stopped.
type task struct {
	cancel context.CancelFunc
	done   chan struct{}
}

func keepRunning(log io.Writer, run func(context.Context) error) *task {
	ctx, cancel := context.WithCancel(context.Background())
	t := &task{cancel: cancel, done: make(chan struct{})}
	go func() {
		defer close(t.done)
		for {
			fmt.Fprintln(log, "Error: it ended with", run(ctx))
			if !sleep(ctx, 3*time.Second) {
				return
			}
		}
	}()
	return t
}

func (t *task) stop() {
	t.cancel()
	<-t.done
}

func process(log io.Writer, argv ...string) func(context.Context) error {
	return func(ctx context.Context) error {
		cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
		cmd.Stdout, cmd.Stderr, cmd.WaitDelay = log, log, 5*time.Second
		cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
		return cmd.Run()
	}
}

// sleep reports whether ctx outlasted the pause.
func sleep(ctx context.Context, pause time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(pause):
		return true
	}
}
