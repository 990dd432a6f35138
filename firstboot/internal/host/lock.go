package host

import (
	"context"
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// Lock makes a folder, and waits until no other process or goroutine has it locked.
func (r Root) Lock(ctx context.Context, dir string) (unlock func(), err error) {
	if err := makeDir(r.Path(dir)); err != nil {
		return nil, err
	}
	f, err := os.Open(r.Path(dir))
	if err != nil {
		return nil, err
	}
	for {
		err := unix.Flock(int(f.Fd()), unix.LOCK_EX|unix.LOCK_NB)
		if err == nil {
			return func() { _ = f.Close() }, nil
		}
		if !errors.Is(err, unix.EWOULDBLOCK) {
			return nil, errors.Join(err, f.Close())
		}
		select {
		case <-ctx.Done():
			return nil, errors.Join(ctx.Err(), f.Close())
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// SyncDir returns once a power cut cannot undo what was added to a folder, or removed from it.
func (r Root) SyncDir(dir string) error { return syncDir(r.Path(dir)) }

// MakeDir makes a folder and those above it, as durably as WriteFile.
func (r Root) MakeDir(dir string) error { return makeDir(r.Path(dir)) }
