package vm

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/imgctl/imgctl/internal/disk"
	"github.com/imgctl/imgctl/internal/disk/disktest"
)

func TestAConfigIsPrivateWhateverItReplaces(t *testing.T) {
	cfg := Config{Dir: t.TempDir(), DiskSize: disk.MiB, Ignition: []byte("{}")}
	host := Host{FirmwareVars: disktest.WriteFile(t, "vars", []byte("vars"))}
	path := filepath.Join(cfg.Dir, ignitionName)
	if err := errors.Join(os.WriteFile(path, nil, 0o644), os.Chmod(path, 0o644), prepareDir(host, cfg)); err != nil {
		t.Fatal(err)
	}
	if info, err := os.Stat(path); err != nil || info.Mode() != 0o600 {
		t.Errorf("got %+v, %v", info, err)
	}
}
