package slots

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/imgctl/imgctl/firstboot/internal/host"
	"github.com/imgctl/imgctl/internal/disk"
	"github.com/imgctl/imgctl/internal/disk/bootdisk"
	"github.com/imgctl/imgctl/internal/disk/delta"
	"github.com/imgctl/imgctl/internal/disk/deltatest"
	"github.com/imgctl/imgctl/internal/disk/disktest"
	"github.com/imgctl/imgctl/internal/disk/grubcfg"
	"github.com/imgctl/imgctl/internal/disk/sparse"
	"github.com/imgctl/imgctl/internal/disk/verity"
	"github.com/imgctl/imgctl/internal/imagemeta"
)

// machine has a file for its disk, one for each partition, and a folder for the ESP.
type machine struct {
	*Disk
	t    *testing.T
	bios bool
	// fail may make a program fail.
	fail func(command string) error
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (m *machine) check(err error) {
	m.t.Helper()
	if err != nil {
		m.t.Fatal(err)
	}
}

func (m *machine) write(path string, data []byte) {
	m.check(errors.Join(os.MkdirAll(filepath.Dir(m.root.Path(path)), 0o755), os.WriteFile(m.root.Path(path), data, 0o644)))
}

func newImage(t *testing.T, seed byte) deltatest.Update {
	return deltatest.New(t, seed, slices.Concat(disktest.Noise(seed, 64<<10), disktest.Noise(0, 256<<10)))
}

func newMachine(t *testing.T, first deltatest.Update, bios bool) *machine {
	m := &machine{Disk: &Disk{root: host.Root(t.TempDir())}, t: t, bios: bios}
	layout := disk.NewLayout(deltatest.SlotSize)
	size := layout.B.Hash.End() + 32*disk.MiB
	m.write("/dev/vda", nil)
	m.write("/sys/block/vda/size", fmt.Append(nil, size/512))
	m.write("/sys/block/vda/queue/logical_block_size", []byte("512"))
	m.write("/sys/block/dm-0/dm/name", []byte("root\n"))
	m.write(imagemeta.ImagePath, must(json.Marshal(first.Image.Image)))
	f := must(os.OpenFile(m.root.Path("/dev/vda"), os.O_RDWR, 0))
	defer func() { _ = f.Close() }()
	m.check(f.Truncate(size))
	rootFile := first.File[:len(first.File)-len(verity.Digest{})]
	m.check(bootdisk.Install(t.Context(), bootdisk.Target{Device: f, Size: size, SectorSize: 512}, bytes.NewReader(rootFile), first.Pin, bootdisk.Options{}))
	for i, at := range []disk.Extent{layout.ESP, layout.A.Root, layout.A.Hash, layout.B.Root, layout.B.Hash} {
		n := strconv.Itoa(espNumber + i)
		m.write("/sys/block/vda/vda"+n+"/partition", []byte(n))
		m.write("/dev/vda"+n, must(io.ReadAll(io.NewSectionReader(f, at.Offset, disk.MiB))))
		m.check(os.Truncate(m.root.Path("/dev/vda"+n), at.Size))
	}
	sfdisk := fmt.Sprintf("%d,%d\n%d,%d\n", layout.B.Root.Offset/512, layout.B.Root.Size/512, layout.B.Hash.Offset/512, layout.B.Hash.Size/512)
	disktest.Run(t, "sh", "-c", `PATH=$PATH:/usr/sbin; printf %s "$1" | sfdisk --append --no-reread --no-tell-kernel "$2"`, "sh", sfdisk, f.Name())
	m.check(m.root.MakeDir("/esp"))
	disktest.Run(t, "mcopy", "-s", "-i", fmt.Sprint(f.Name(), "@@", layout.ESP.Offset), "::/EFI", "::/grub", m.root.Path("/esp"))
	m.reboot(first)
	return m
}

func (m *machine) device(path string) sparse.Sized {
	return bytes.NewReader(must(m.root.ReadFile(path)))
}

func (m *machine) runProgram(ctx context.Context, program string, args ...string) ([]byte, error) {
	command := program + " " + strings.Join(args, " ")
	if m.fail != nil {
		if err := m.fail(command); err != nil {
			return nil, err
		}
	}
	switch is := func(prefix string) bool { return strings.HasPrefix(command, prefix) }; {
	case is("fsck.fat -a /dev/vda2"):
		return nil, nil
	case is("mount -t vfat"):
		return nil, errors.Join(os.Remove(m.root.Path(espDir)), os.Rename(m.root.Path("/esp"), m.root.Path(espDir)))
	case is("umount " + espDir):
		return nil, os.Rename(m.root.Path(espDir), m.root.Path("/esp"))
	case is("veritysetup open") && !m.root.Exists("/sys/block/dm-1"):
		var hash verity.Digest
		m.check(hash.UnmarshalText([]byte(args[4])))
		_, _, err := verity.Check(ctx, m.device(args[1]), m.device(args[3]), hash)
		m.write("/sys/block/dm-1/dm/name", []byte(args[2]))
		return nil, err
	case is("mount -t erofs") && !m.isMounted(IdleDir):
		m.write(IdleDir+imagemeta.ImagePath, []byte(`{"profile": "idle"}`))
		return nil, nil
	case is("umount " + IdleDir):
		return nil, m.root.Remove(IdleDir + "/usr")
	case is("veritysetup close") && !m.root.Exists(IdleDir):
		return nil, m.root.Remove("/sys/block/dm-1")
	}
	m.t.Errorf("unexpected: %s", command)
	return nil, errors.ErrUnsupported
}

// systemdBoot takes the highest name with tries left, and counts the try.
func (m *machine) systemdBoot() string {
	dir := m.root.Path("/esp/" + grubcfg.UKIDir)
	rank := func(path string) int {
		match := ukiName.FindStringSubmatch(filepath.Base(path))
		if strings.HasPrefix(match[3], "+0") {
			return must(strconv.Atoi(match[1])) - 1000
		}
		return must(strconv.Atoi(match[1]))
	}
	chosen := slices.MaxFunc(must(filepath.Glob(dir+"/*.efi")), func(a, b string) int { return cmp.Compare(rank(a), rank(b)) })
	counted := strings.Replace(chosen, "+1.efi", "+0-1.efi", 1)
	m.check(os.Rename(chosen, counted))
	hash, _ := bootdisk.RootHashOf(bytes.NewReader(must(os.ReadFile(counted))))
	return hash.String()
}

// grub wants the trial or the default to have a script that finds its UKI.
func (m *machine) grub() string {
	block := must(m.root.ReadFile("/esp/" + grubcfg.EnvPath))
	m.write("/esp/"+grubcfg.EnvPath, grubcfg.WithoutTrial(block))
	env := must(grubcfg.ParseEnv(block))
	name := cmp.Or(env.Trial, env.Default)
	uki := bytes.NewReader(must(os.ReadFile(must(filepath.Glob(m.root.Path("/esp/" + grubcfg.UKIDir + "/" + name + "*.efi")))[0])))
	if string(must(m.root.ReadFile("/esp/"+grubcfg.EntryPath(name)))) != must(grubcfg.Entry(name, uki)) {
		m.t.Fatalf("the script of %s is not its UKI's", name)
	}
	hash, _ := bootdisk.RootHashOf(uki)
	return hash.String()
}

// reboot wants an image to be chosen, and to be whole.
func (m *machine) reboot(want deltatest.Update) {
	m.t.Helper()
	if m.root.Exists(espDir + "/EFI") {
		m.t.Fatal("the ESP was left mounted")
	}
	choose := m.systemdBoot
	if m.bios {
		choose = m.grub
	}
	if got := choose(); got != want.RootHash.String() {
		m.t.Fatalf("booted %s, want %s", got, want.RootHash)
	}
	m.name = "vda"
	number := slotANumber
	if hash, _ := (slot{number: slotBNumber}).in(must(m.table())); hash == want.RootHash {
		number = slotBNumber
	}
	m.check(errors.Join(m.root.Remove("/run", "/sys/block/dm-1", "/sys/block/dm-0/slaves"), m.root.MakeDir("/sys/block/dm-0/slaves")))
	for _, name := range []string{fmt.Sprint("vda", number), fmt.Sprint("vda", number+1)} {
		m.check(m.root.Symlink("/sys/block/vda/"+name, "/sys/block/dm-0/slaves/"+name))
	}
	m.Disk = must(Open(m.root, m.runProgram))
	m.pause = 0
	_, _, err := verity.Check(m.t.Context(), m.device(m.running.root), m.device(m.running.hash), want.RootHash)
	m.check(errors.Join(err, m.Attach(m.t.Context())))
	if m.Running() != want.RootHash.String() {
		m.t.Fatalf("running %s", m.Running())
	}
}

func (m *machine) stream(image delta.Image) *bytes.Buffer {
	var b bytes.Buffer
	must(delta.Write(&b, image, must(m.Inventory(m.t.Context()))))
	return &b
}

func (m *machine) receive(stream io.Reader) error {
	return m.Stage(m.t.Context(), stream, func(delta.Description) error { return nil })
}

func (m *machine) stage(u deltatest.Update) {
	m.t.Helper()
	m.check(m.receive(m.stream(u.Image)))
	m.wantIdle(u.RootHash.String())
}

func (m *machine) wantIdle(want string) {
	m.t.Helper()
	if got, _, ok := m.Idle(); got != want || ok != (want != "") || m.HasTwo() != ok {
		m.t.Fatalf("the idle slot has %q, want %q", got, want)
	}
}

// twice shows that a call is idempotent.
func (m *machine) twice(call func(context.Context) error) {
	m.t.Helper()
	m.check(errors.Join(call(m.t.Context()), call(m.t.Context())))
}
