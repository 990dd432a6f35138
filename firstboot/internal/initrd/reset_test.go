package initrd

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/imgctl/imgctl/firstboot/internal/state"
)

// orderedToReset returns a member that has files everywhere, and links that lead off its state partition.
func orderedToReset(t *testing.T) *machine {
	m := newMachine(t)
	m.write("/proc/self/mounts", "/dev/sdb7 /sysroot/var ext4 rw 0 0\ntmpfs /sysroot/various tmpfs rw 0 0\n")
	m.write("/elsewhere/data", "")
	for _, path := range []string{ResetOrderPath, WasResetPath, state.Path, "/var/lib/imgctl/provisioned", "/var/lib/imgctl/etc/upper/key", "/var/lib/etcd/member/db", "/var/.hidden", "/var/opt/tool"} {
		m.write(sysroot+path, "")
	}
	if err := errors.Join(m.root.Symlink("/elsewhere", sysroot+"/var/link"), m.root.Symlink("/elsewhere", sysroot+"/var/lib/etcd/link")); err != nil {
		t.Fatal(err)
	}
	return m
}

func TestResetLeavesOnlyItsMark(t *testing.T) {
	m := orderedToReset(t)
	if err := (Stage{Root: m.root, System: m, TPM: NoTPM{}, Say: func(string) {}}).resetIfOrdered(); err != nil {
		t.Fatal(err)
	}
	var left []string
	_ = filepath.WalkDir(m.root.Path(sysroot+"/var"), func(path string, _ fs.DirEntry, _ error) error {
		left = append(left, strings.TrimPrefix(path, m.root.Path(sysroot)))
		return nil
	})
	if !slices.Equal(left, []string{"/var", "/var/lib", "/var/lib/imgctl", WasResetPath}) || !m.root.Exists("/elsewhere/data") {
		t.Errorf("left: %q", left)
	}
}

// powerCut stops the machine at its first sync.
type powerCut struct{ *machine }

func (powerCut) Sync() { panic("power cut") }

func TestResetResumesAfterAPowerCutAndHappensOnce(t *testing.T) {
	m := orderedToReset(t)
	func() {
		defer func() { _ = recover() }()
		_ = Stage{Root: m.root, System: powerCut{m}, TPM: NoTPM{}, Say: func(string) {}}.Run(t.Context())
	}()
	if !m.root.Exists(sysroot + ResetOrderPath) {
		t.Fatal("the order went before the removals were on disk")
	}
	m.write(sysroot+state.Path, "a removal that the power cut undid")
	if problem, err := m.boot(); problem != "" || err != nil || m.root.Exists(sysroot+state.Path) || !m.called("--stage=files") || !strings.Contains(m.said, "was reset") {
		t.Fatalf("problem %q, error %v, said %s", problem, err, m.said)
	}
	if _, err := m.boot(); err != nil || m.called("ignition") || !m.root.Exists(sysroot+"/var/opt/tool") {
		t.Errorf("next boot: error %v, calls %q", err, m.calls)
	}
}

func TestResetCrossesNoMount(t *testing.T) {
	m := orderedToReset(t)
	m.write("/proc/self/mounts", "/dev/sda1 /sysroot/var/lib/etcd ext4 rw 0 0\n")
	if _, err := m.boot(); err == nil || !strings.Contains(err.Error(), "/dev/sda1") || !m.root.Exists(sysroot+"/var/lib/etcd/member/db") {
		t.Errorf("got %v", err)
	}
}

func TestOrderBehindALinkIsNone(t *testing.T) {
	m := orderedToReset(t)
	if err := errors.Join(os.Rename(m.root.Path(sysroot+"/var/lib"), m.root.Path("/elsewhere/lib")), m.root.Symlink("/elsewhere/lib", sysroot+"/var/lib")); err != nil {
		t.Fatal(err)
	}
	if _, err := m.boot(); err != nil || !m.root.Exists("/elsewhere/lib/etcd/member/db") {
		t.Errorf("got %v", err)
	}
}
