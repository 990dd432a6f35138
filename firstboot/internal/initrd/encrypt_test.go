package initrd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/vincent-petithory/dataurl"

	"github.com/imgctl/imgctl/firstboot/internal/tpm"
	"github.com/imgctl/imgctl/internal/disk"
	"github.com/imgctl/imgctl/internal/disk/disktest"
	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/internal/pki"
)

// vault is a machine with a real partition table and the real cryptsetup, on files. Its /var is
// one folder, whichever filesystem is mounted.
type vault struct {
	*machine
	recovery pki.Recovery
	// chip names the TPM. Without one, there is none.
	chip  string
	shut  bool
	typed []string
	// cutAt is a part of the call that the power does not last to.
	cutAt string
}

func newVault(t *testing.T) *vault {
	disktest.Run(t, "cryptsetup", "--version")
	t.Setenv("PATH", os.Getenv("PATH")+":/usr/sbin")
	v := &vault{machine: newMachine(t), chip: "own"}
	v.recovery, _ = pki.NewRecovery([]byte("operator"))
	v.node = strings.Replace(goodNode, "{", `{"state":{"encryption":"tpm"},`, 1)
	v.fetched = fmt.Sprintf(`{"storage":{"files":[{"path":%q,"contents":{"source":%q}},{"path":%q,"contents":{"source":"data:,%s"}}]}}`,
		nodeconfig.Path, dataurl.EncodeBytes([]byte(v.node)), nodeconfig.RecoveryPath, v.recovery.Recipient())
	v.write("/dev/sdb7", "")
	if err := errors.Join(v.root.MakeDir("/tmp"), os.Truncate(v.root.Path("/dev/sdb"), 20*disk.GiB), os.Truncate(v.root.Path("/dev/sdb7"), 32*disk.MiB)); err != nil {
		t.Fatal(err)
	}
	disktest.Run(t, "sh", "-c", `printf 'label: gpt\n%s7: size=100MiB, name=%s\n' "$0" "$1" | sfdisk --no-reread --no-tell-kernel "$0"`, v.root.Path("/dev/sdb"), disk.StateLabel)
	return v
}

func (v *vault) Seal(secret []byte) (tpm.Sealed, error) {
	if v.chip == "" {
		return tpm.Sealed{}, errors.New("no TPM")
	}
	return tpm.Sealed{Public: []byte(v.chip), Private: secret}, nil
}

func (v *vault) Unseal(sealed tpm.Sealed) ([]byte, error) {
	if v.shut || string(sealed.Public) != v.chip {
		return nil, errors.New("another TPM")
	}
	return sealed.Private, nil
}

func (v *vault) Shut() error { v.shut = true; return nil }

func (v *vault) Run(ctx context.Context, program string, args ...string) ([]byte, error) {
	call, partition := program+" "+strings.Join(args, " "), v.root.Path("/dev/sdb7")
	out, err := v.machine.Run(ctx, program, args...)
	onHost := func(program string, args ...string) ([]byte, error) {
		return exec.CommandContext(ctx, program, args...).Output()
	}
	switch {
	case v.cutAt != "" && strings.Contains(call, v.cutAt):
		return nil, errors.New("the power is cut")
	case strings.Contains(call, "--stage=files") && !v.shut:
		v.t.Error("the config can ask the TPM for the key")
	case strings.Contains(call, "ID_PART_ENTRY_NAME"):
		return onHost("sfdisk", "--part-label", v.root.Path("/dev/sdb"), "7")
	case strings.Contains(call, "ID_FS_TYPE"):
		kind, _ := onHost("blkid", "--probe", "--output=value", "--match-tag=TYPE", partition) // It fails for a blank one.
		return kind, nil
	case program == "mkfs.ext4":
		return nil, errors.Join(v.root.Remove(sysroot+"/var"), v.root.MakeDir(sysroot+"/var"))
	case strings.HasPrefix(call, "cryptsetup open"):
		args = append(args, "--test-passphrase")
		fallthrough
	case program == "wipefs", program == "cryptsetup" && args[0] != "resize" && args[0] != "close":
		args[slices.Index(args, "/dev/sdb7")] = partition
		return onHost(program, args...)
	}
	return out, err
}

func (v *vault) boot() (problem string, err error) {
	v.calls, v.said, v.shut = nil, "", false
	_ = v.root.Remove("/run")
	typed := make(chan string, len(v.typed))
	for _, line := range v.typed {
		typed <- line
	}
	stage := Stage{Root: v.root, System: v, TPM: v, Say: func(text string) { v.said += text + "\n" }, ListenUnseen: func(context.Context) <-chan string { return typed }}
	if len(typed) > 0 {
		stage.Pause = time.Hour
	}
	err = stage.Run(v.t.Context())
	text, _ := v.root.ReadFile(nodeconfig.ProblemPath)
	v.typed, v.cutAt = nil, ""
	return string(text), err
}

func (v *vault) wantUnlocked() {
	v.t.Helper()
	problem, err := v.boot()
	if left, _ := os.ReadDir(v.root.Path("/tmp")); problem != "" || err != nil || !v.called(mappedDevice+" /sysroot/var") || !v.shut || len(left) > 0 {
		v.t.Fatalf("problem %q, error %v, shut %t, files %v\n%s%q", problem, err, v.shut, left, v.said, v.calls)
	}
}

func TestStateOpensOnItsTPMOrWithItsRecoveryKey(t *testing.T) {
	v := newVault(t)
	v.wantUnlocked()
	v.wantUnlocked()
	v.chip = "another"
	if _, err := v.boot(); !errors.Is(err, ErrLocked) || v.called("/sysroot/var") || v.called("mkfs") || v.called("luksFormat") {
		t.Fatalf("error %v, calls %q", err, v.calls)
	}
	code := v.code()
	key, err := v.recovery.Key(strings.ToUpper(code))
	stranger, _ := pki.NewRecovery([]byte("stranger"))
	_, strangerErr := stranger.Key(code)
	if _, typoErr := v.recovery.Key(code[1:] + "a"); err != nil || strangerErr == nil || typoErr == nil {
		t.Fatalf("the operator gets %v, a stranger %v and a typo %v", err, strangerErr, typoErr)
	}
	typed := strings.ToUpper(strings.ReplaceAll(key, "-", ""))
	v.typed = []string{"", "wrong", typed}
	v.wantUnlocked()
	if shown := v.said + strings.Join(v.calls, ""); strings.Contains(shown, key) || strings.Contains(shown, typed) {
		t.Error("the key is shown")
	}
	if v.wantUnlocked(); !v.root.Exists(etcDir + "/upper/written") {
		t.Error("the state is lost")
	}
}

func TestAResetGivesNewKeys(t *testing.T) {
	v := newVault(t)
	v.wantUnlocked()
	v.write(sysroot+ResetOrderPath, "")
	v.write("/proc/self/mounts", "")
	former := v.recovery
	v.recovery, _ = pki.NewRecovery([]byte("the next operator"))
	v.fetched = strings.Replace(v.fetched, former.Recipient(), v.recovery.Recipient(), 1)
	v.wantUnlocked()
	v.chip = "another"
	_, _ = v.boot()
	if _, err := v.recovery.Key(v.code()); err != nil || !v.called("--subsystem-match=usb") {
		t.Errorf("error %v, calls %q", err, v.calls)
	}
}

func (v *vault) code() string {
	return regexp.MustCompile(`recovery-key (\S+)`).FindStringSubmatch(v.said)[1]
}

func TestEncryptingOutlastsPowerCutsAndRemembersAReset(t *testing.T) {
	for _, cutAt := range []string{"luksFormat", "luksAddKey", "mkfs.ext4", mappedDevice + " /sysroot/var"} {
		v := newVault(t)
		v.write(sysroot+WasResetPath, "")
		v.cutAt = cutAt
		if _, err := v.boot(); err == nil {
			t.Fatalf("no call has %q", cutAt)
		}
		if v.wantUnlocked(); !v.root.Exists(sysroot + WasResetPath) {
			t.Errorf("after a cut at %s, Ignition would wipe other disks", cutAt)
		}
	}
}

func TestAConfigThatWantsEncryptionIsNeverAppliedInTheClear(t *testing.T) {
	for want, spoil := range map[string]func(*vault){
		"no TPM":          func(v *vault) { v.chip = "" },
		"valid recipient": func(v *vault) { v.fetched = strings.Replace(v.fetched, "data:,", "data:,x", 1) },
		"config itself":   func(v *vault) { v.fetched = goodConfig },
	} {
		v := newVault(t)
		spoil(v)
		if problem, err := v.boot(); err != nil || !strings.Contains(problem, want) || v.called("cryptsetup") || v.root.Exists(provisionedPath) {
			t.Errorf("problem %q, error %v, want %q", problem, err, want)
		}
	}
}

func TestAHeaderWithAnotherCipherIsRefused(t *testing.T) {
	v := newVault(t)
	v.write("/key", "key")
	disktest.Run(t, "cryptsetup", "luksFormat", "-q", "--cipher=aes-ecb", "--pbkdf=pbkdf2", "--pbkdf-force-iterations=1000", v.root.Path("/dev/sdb7"), v.root.Path("/key"))
	if _, err := v.boot(); err == nil || !strings.Contains(err.Error(), "altered") {
		t.Errorf("got %v", err)
	}
}
