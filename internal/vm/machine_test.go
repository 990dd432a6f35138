package vm

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/imgctl/imgctl/internal/disk"
	"github.com/imgctl/imgctl/internal/disk/disktest"
)

const greeting = "hello from the guest"

func testHost(t *testing.T) Host {
	t.Helper()
	host, ok := FindHost()
	if !ok {
		disktest.Missing(t, "QEMU or OVMF")
	}
	return host
}

func testConfig(t *testing.T) Config {
	t.Helper()
	return Config{
		Dir:   filepath.Join(t.TempDir(), "a, b: "+strings.Repeat("long", 40)),
		Image: disktest.WriteFile(t, "an, image", make([]byte, disk.MiB)),
		CPUs:  1, MemoryMiB: 128, Offline: true,
	}
}

func start(t *testing.T, cfg Config) *Machine {
	t.Helper()
	m, err := Start(t.Context(), testHost(t), cfg)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(m.Kill)
	return m
}

// tinyGuest returns a disk whose boot loader greets the console and obeys the power button.
func tinyGuest(t *testing.T) string {
	t.Helper()
	code := []byte{
		0xfa,                                                       // cli
		0x66, 0xba, 0x02, 0x06, 0x66, 0xb8, 0x00, 0x01, 0x66, 0xef, // PM1_EN = PWRBTN
		0x66, 0xba, 0xf8, 0x03, // dx = COM1
	}
	for _, c := range []byte("\r\n\x1b[1m" + greeting + "\x1b[0m\r\n") {
		code = append(code, 0xb0, c, 0xee) // out dx, c
	}
	code = append(code,
		0x66, 0xba, 0x00, 0x06, 0x66, 0xed, 0xf6, 0xc4, 0x01, 0x74, 0xf5, // until PM1_STS has PWRBTN
		0x66, 0xba, 0x04, 0x06, 0x66, 0xb8, 0x00, 0x20, 0x66, 0xef, // PM1_CNT = SLP_EN
		0xeb, 0xfe, // spin
	)
	image := filepath.Join(t.TempDir(), "tiny, guest.raw")
	disktest.Run(t, "mkfs.vfat", "-C", image, "4096")
	disktest.Run(t, "mmd", "-i", image, "::/EFI", "::/EFI/BOOT")
	disktest.Run(t, "mcopy", "-i", image, disktest.WriteFile(t, "guest", disktest.EFIProgram(code)), "::/EFI/BOOT/BOOTX64.EFI")
	return image
}

func TestBootAndPowerOff(t *testing.T) {
	cfg, greeted := testConfig(t), make(chan struct{})
	cfg.Image, cfg.Ignition, cfg.Forward = tinyGuest(t), []byte("{}"), []int{6443, 7443, 6443}
	cfg.Hostname, cfg.KernelArgs, cfg.DebugShell = "node-1", []string{"console=ttyS0,115200"}, true
	cfg.Console = func(line string) {
		if line == greeting {
			close(greeted)
		}
	}
	before := disktest.Run(t, "sha256sum", cfg.Image)
	m := start(t, cfg)

	if exists(filepath.Join(cfg.Dir, ignitionName)) {
		t.Error("the Ignition config is still on disk")
	}
	if !strings.HasPrefix(m.Addr(6443), "127.0.0.1:") || m.Addr(6443) == m.Addr(7443) || m.Addr(22) != "" {
		t.Fatalf("forwarded %v", m.addrs)
	}
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", m.Addr(7443))
	if err != nil {
		t.Fatal(err)
	}
	_ = conn.Close()
	if conn, err = dialIn(t.Context(), cfg.Dir, ShellSocketName); err != nil {
		t.Fatal(err)
	}
	_ = conn.Close()
	if _, err := Start(t.Context(), testHost(t), cfg); err == nil || !strings.Contains(err.Error(), "already running") {
		t.Errorf("a second machine in the folder gave %v", err)
	}

	select {
	case <-greeted:
	case <-m.Done():
		t.Fatalf("the machine ended early: %v", m.Err())
	}
	if err := m.PowerOff(t.Context()); err != nil {
		t.Error(err)
	}
	if log, err := os.ReadFile(filepath.Join(cfg.Dir, ConsoleLogName)); err != nil || !strings.Contains(string(log), greeting) {
		t.Errorf("console log %q, error %v", log, err)
	}
	if disktest.Run(t, "sha256sum", cfg.Image) != before {
		t.Error("the image changed")
	}
	if _, _, err := m.Shell(t.Context(), "true"); err == nil {
		t.Error("a stopped machine ran a command")
	}
}

func TestFolderKeepsItsDiskForTheSameImageOnly(t *testing.T) {
	cfg := testConfig(t)
	m := start(t, cfg)
	if m.Kill(); m.Err() != nil {
		t.Errorf("a power cut gave %v", m.Err())
	}
	overlay := filepath.Join(t.TempDir(), "link")
	if err := os.Link(filepath.Join(cfg.Dir, diskName), overlay); err != nil {
		t.Fatal(err)
	}

	cfg.Image = disktest.WriteFile(t, "moved", make([]byte, disk.MiB))
	start(t, cfg).Kill()
	first, firstErr := os.Stat(overlay)
	second, secondErr := os.Stat(filepath.Join(cfg.Dir, diskName))
	if err := errors.Join(firstErr, secondErr); err != nil || !os.SameFile(first, second) {
		t.Errorf("the disk was replaced; error %v", err)
	}

	disktest.Flip(t, cfg.Image, 600)
	if _, err := Start(t.Context(), testHost(t), cfg); !errors.Is(err, ErrImageChanged) {
		t.Errorf("another image gave %v", err)
	}
}

func TestStartReportsWhatQEMUSaid(t *testing.T) {
	host, cfg := testHost(t), testConfig(t)
	host.FirmwareCode, cfg.Ignition = "/no,such/firmware", []byte("{}")
	if _, err := Start(t.Context(), host, cfg); err == nil || !strings.Contains(err.Error(), "/no,such/firmware") {
		t.Errorf("got %v", err)
	}
	if exists(filepath.Join(cfg.Dir, ignitionName)) {
		t.Error("the Ignition config is still on disk")
	}
}

func TestPausedGuestIsAFailure(t *testing.T) {
	m := start(t, testConfig(t))
	_, _ = m.monitor.call(t.Context(), "stop", nil)
	<-m.Done()
	if err := m.Err(); err == nil || !strings.Contains(err.Error(), "state paused") {
		t.Errorf("got %v", err)
	}
}

func TestContextsEndTheMachine(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	m, err := Start(ctx, testHost(t), testConfig(t))
	cancel()
	if err != nil {
		t.Fatal(err)
	}
	if <-m.Done(); !errors.Is(m.Err(), context.Canceled) {
		t.Errorf("Start's context gave %v", m.Err())
	}

	m = start(t, testConfig(t))
	if err := m.PowerOff(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("PowerOff's context gave %v", err)
	}
	<-m.Done()
}

func TestQEMUDiesWithItsParent(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has a parent-death signal")
	}
	const dirVariable = "VM_TEST_PARENT_DIR"
	if dir := os.Getenv(dirVariable); dir != "" {
		m := start(t, Config{Dir: dir, Image: os.Getenv("VM_TEST_IMAGE"), CPUs: 1, MemoryMiB: 128, Offline: true, DebugShell: true})
		fmt.Println("started")
		<-m.Done()
		return
	}

	testHost(t)
	cfg := testConfig(t)
	parent := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	parent.Env = append(os.Environ(), dirVariable+"="+cfg.Dir, "VM_TEST_IMAGE="+cfg.Image)
	stdout, err := parent.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := parent.Start(); err != nil {
		t.Fatal(err)
	}
	if line, err := bufio.NewReader(stdout).ReadString('\n'); line != "started\n" {
		t.Fatalf("the parent said %q; error %v", line, err)
	}
	conn, err := dialIn(t.Context(), cfg.Dir, ShellSocketName)
	if err := errors.Join(err, parent.Process.Kill()); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.Close() }()
	// The serial port stays open for as long as QEMU lives.
	_, _ = io.Copy(io.Discard, conn)
	// QEMU would refuse a disk that another one still had open.
	_ = parent.Wait()
	start(t, cfg).Kill()
}
