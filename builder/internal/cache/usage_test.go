package cache

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestPruneTakesOnlyUnusedEntriesOfItsOwn(t *testing.T) {
	c, err := Open(t.TempDir())
	longAgo, yesterday := time.Now().AddDate(0, -2, 0), time.Now().AddDate(0, 0, -1)
	for _, name := range []string{"old", "used again"} {
		dir, fillErr := c.Ensure(t.Context(), "kind", Key(name), func(dir string) error { return os.WriteFile(dir+"/f", []byte(name), 0o644) })
		err = errors.Join(err, fillErr, os.Chtimes(dir, longAgo, longAgo))
	}
	used, _ := c.Lookup("kind", Key("used again"))
	foreign := filepath.Join(c.Dir(), "photos", Key("mine"))
	done, useErr := c.Use(t.Context())
	if err := errors.Join(err, useErr, os.MkdirAll(foreign, 0o755), os.Chtimes(foreign, longAgo, longAgo), os.Mkdir(used+partialSuffix, 0o755)); err != nil {
		t.Fatal(err)
	}
	if _, err := c.Prune(t.Context(), yesterday, false); err == nil {
		t.Error("it prunes under a running build")
	}
	done()
	for _, dryRun := range []bool{true, false} {
		if pruned, err := c.Prune(t.Context(), yesterday, dryRun); err != nil || len(pruned) != 2 || pruned[0].Size+pruned[1].Size != int64(len("old")) {
			t.Errorf("dry run %t: pruned %v, error %v", dryRun, pruned, err)
		}
	}
	left, _ := c.Entries()
	if _, err := os.Stat(foreign); err != nil || len(left) != 1 || left[0].Key != Key("used again") {
		t.Errorf("left %v, error %v", left, err)
	}
}
