package gobuild

import (
	"context"
	"fmt"
	"regexp"

	"github.com/cenkalti/backoff/v5"
)

const downloadTries = 4

var (
	mismatch = regexp.MustCompile(`checksum mismatch`)
	unlocked = regexp.MustCompile(`missing go\.sum entry|updates to go\.mod needed|no required module|cannot find module providing`)
	refused  = regexp.MustCompile(`: 40[134] |: 410 |unknown revision|toolchain not available|module lookup disabled`)
	// unavailable is how a proxy that is off or a folder lacks a module.
	unavailable = regexp.MustCompile(`module lookup disabled|reading file://`)
	transient   = regexp.MustCompile(`: 5\d\d |: 429 |dial tcp|connection re|timeout|unexpected EOF|stream error`)
)

// retry repeats a download while it fails for a reason that may pass. The go command never does.
func retry(ctx context.Context, download func() error) error {
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		err := download()
		if err != nil && (refused.MatchString(err.Error()) || !transient.MatchString(err.Error())) {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	}, backoff.WithMaxTries(downloadTries), backoff.WithMaxElapsedTime(0))
	return err
}

// explain adds the cure to a failure of the go command.
func explain(err error) error {
	switch text := err.Error(); {
	case mismatch.MatchString(text):
		return fmt.Errorf("digest mismatch: a Go module is not the one that the lock pins: %w\n"+
			"Restore the lock if it was edited; otherwise check GOPROXY and run `go clean -modcache`", err)
	case unlocked.MatchString(text):
		return fmt.Errorf("%w\nThe lock lacks a Go module: run `imgctl lock --update`", err)
	case refused.MatchString(text):
		return fmt.Errorf("%w\nThe Go proxy does not serve that version: check that it exists, or set GOPROXY to a proxy that has it", err)
	case transient.MatchString(text):
		return fmt.Errorf("%w\nCheck the network, GOPROXY and the proxy variables", err)
	}
	return err
}
