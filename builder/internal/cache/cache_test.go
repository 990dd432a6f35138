package cache

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
)

func write(name string) func(string) error {
	return func(dir string) error { return os.WriteFile(filepath.Join(dir, name), nil, 0o644) }
}

func TestFailedAndKilledFillsLeaveNothing(t *testing.T) {
	c, failure := &Cache{dir: t.TempDir()}, errors.New("disk full")
	dir, err := c.Ensure(t.Context(), "kind", "key", func(dir string) error { return errors.Join(write("half")(dir), failure) })
	if _, exists := c.Lookup("kind", "key"); exists || !errors.Is(err, failure) {
		t.Fatalf("entry exists: %v, error %v", exists, err)
	}
	if err := errors.Join(os.Mkdir(dir+".partial", 0o755), write("killed")(dir+".partial")); err != nil {
		t.Fatal(err)
	}
	_, err = c.Ensure(t.Context(), "kind", "key", write("whole"))
	if entries, _ := os.ReadDir(dir); err != nil || len(entries) != 1 || entries[0].Name() != "whole" {
		t.Errorf("the entry holds %v, error %v", entries, err)
	}
}

func TestBuildsAtOnceFillAnEntryOnce(t *testing.T) {
	root := t.TempDir()
	var fills atomic.Int32
	var builds sync.WaitGroup
	for range 8 {
		builds.Go(func() {
			dir, err := (&Cache{dir: root}).Ensure(t.Context(), "kind", "key", func(dir string) error { fills.Add(1); return write("whole")(dir) })
			if _, missing := os.Stat(filepath.Join(dir, "whole")); err != nil || missing != nil {
				t.Error(err, missing)
			}
		})
	}
	builds.Wait()
	if fills.Load() != 1 {
		t.Errorf("filled %d times", fills.Load())
	}
}

func TestWaitingForAnotherBuildCanBeCancelled(t *testing.T) {
	c := &Cache{dir: t.TempDir()}
	_, err := c.Ensure(t.Context(), "kind", "key", func(string) error {
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		_, err := c.Ensure(ctx, "kind", "key", write("second"))
		return err
	})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("error = %v", err)
	}
}

func TestKeyKeepsItsInputsApart(t *testing.T) {
	if Key("ab", "c") == Key("a", "bc") {
		t.Error("different inputs give one key")
	}
}

func TestOnlyEntriesAreHeldAndOnlyDigestsNameDownloads(t *testing.T) {
	c := &Cache{dir: t.TempDir()}
	kept, _, err := c.NewBlob(t.Context(), func(path string) error { return os.WriteFile(path, nil, 0o644) })
	if err != nil || !c.Holds(kept) || c.Holds(filepath.Join(c.dir, "project/etc/x.conf")) {
		t.Fatalf("what it holds is misjudged (%v)", err)
	}
	for _, pin := range []string{"", "..", "abc"} {
		_, err := c.Blob(t.Context(), pin, func(string) error { return nil })
		if _, gone := os.Stat(kept); err == nil || gone != nil {
			t.Errorf("the pin %q gives %v, and another download %v", pin, err, gone)
		}
	}
}
