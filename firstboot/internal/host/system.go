package host

import (
	"context"
	"net"
	"net/netip"
	"os"
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

// System is what the steps ask of the machine, apart from files.
type System interface {
	// Run runs a program and returns its standard output.
	Run(ctx context.Context, program string, args ...string) ([]byte, error)
	Links() ([]Link, error)
	Ports() ([]Port, error)
	// Capacity returns the number of CPUs and the bytes of memory.
	Capacity() (cpus int, memory int64, err error)
	// Resolve returns the addresses of a DNS name.
	Resolve(ctx context.Context, name string) ([]netip.Addr, error)
	Hostname() (string, error)
	SetHostname(name string) error
	SetClock(t time.Time) error
	// Sync returns once everything that any program has written is on disk.
	Sync()
}

// Linux is the System that this process runs on.
type Linux struct{}

// Resolve asks the machine's resolver.
func (Linux) Resolve(ctx context.Context, name string) ([]netip.Addr, error) {
	return net.DefaultResolver.LookupNetIP(ctx, "ip", name)
}

// Hostname returns the kernel's host name.
func (Linux) Hostname() (string, error) { return os.Hostname() }

// SetHostname sets the kernel's host name.
func (Linux) SetHostname(name string) error { return unix.Sethostname([]byte(name)) }

// SetClock steps the wall clock.
func (Linux) SetClock(t time.Time) error {
	value := unix.NsecToTimeval(t.UnixNano())
	return unix.Settimeofday(&value)
}

// Sync flushes every file system.
func (Linux) Sync() { unix.Sync() }

// Capacity counts as the kubelet does: the memory is MemTotal.
func (Linux) Capacity() (cpus int, memory int64, err error) {
	var info unix.Sysinfo_t
	if err := unix.Sysinfo(&info); err != nil {
		return 0, 0, err
	}
	return runtime.NumCPU(), int64(info.Totalram) * int64(info.Unit), nil
}
