package vm

import (
	"cmp"
	"errors"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/imgctl/imgctl/internal/invalid"
)

// Defaults for a Config's zero values.
const (
	DefaultCPUs      = 2
	DefaultMemoryMiB = 4096
	DefaultSlowdown  = 4
)

// Config describes a machine. Only Dir, and Image or Boot, are required.
type Config struct {
	// Dir holds the machine's disk, UEFI variables and console log. Using it again boots the
	// same disk again.
	Dir string
	// Image is a raw or qcow2 file. It is never written to, and a disk in Dir needs it unchanged.
	// Without one the disk starts blank.
	Image string
	// SectorSize is the disk's: 512, which is the default, or 4096.
	SectorSize int
	// DiskSize applies when the disk is created. Zero means room for both slots and 10 GiB of state.
	DiskSize int64
	// DataDisks are raw files, by absolute path, that the guest may write. Their serial numbers
	// are data0, data1 and so on.
	DataDisks []string
	// Ignition is the config that the guest's first boot reads, if any.
	Ignition []byte

	Boot Boot
	// Medium is the ISO, by absolute path, that FromCD and FromUSB boot. It is never written to.
	Medium string
	// BIOS boots with SeaBIOS instead of UEFI. Only a UKI takes KernelArgs, Slowdown and DebugShell.
	BIOS bool
	// SecureBoot uses firmware that enforces it once it has keys. It starts without any, in setup mode.
	SecureBoot bool
	// TPM, if set, is the folder of a TPM 2.0's state. It needs swtpm.
	TPM string
	// SMBIOS holds values of QEMU's -smbios, which make the guest look like another maker's machine.
	SMBIOS []string

	CPUs, MemoryMiB int
	// Slowdown is how many times slower the guest's clock runs under emulation; 1 leaves it alone.
	// Use one value for all machines of a cluster.
	Slowdown int
	// Epoch, if set, is when the guest's clock last agreed with the host's. Machines with one Epoch
	// and Slowdown agree on the time, whenever they start. QEMU's hardware clock cannot be slowed,
	// so a reboot ends such a machine, for the caller to start again: see Machine.Rebooted.
	Epoch time.Time
	// Ahead moves the clock of a machine that has an Epoch.
	Ahead time.Duration

	// Hostname is offered by DHCP.
	Hostname string
	// Offline cuts the guest off from all but the forwarded ports. It gets no default route and no DNS.
	Offline bool
	// Forward lists the guest's TCP ports to reach from this machine's loopback: see Machine.Addr.
	// They lead to the first address that DHCP offers, Address.
	Forward []int
	// Links are the guest's network cards, all on one hub. Empty means one card.
	Links []Link
	// Tap, if set, names a tap device that takes the place of QEMU's own router and DHCP server.
	Tap string
	// Switch, if set, joins the guest's one card to those of other machines with the same Subnet.
	Switch *Switch
	// Seat, from 0, gives each machine of a Switch its own address and MAC address.
	Seat int
	// Subnet is the IPv4 network, a /24 or larger; by default 10.0.2.0/24. See also Gateway.
	Subnet netip.Prefix
	// IPv6 has the gateway advertise IPv6Subnet and a default route, even when Offline.
	IPv6 bool
	// NoIPv4 needs IPv6. QEMU forwards ports only over IPv4, so Forward then leads nowhere: use Shell.
	NoIPv4 bool

	// KernelArgs are added to the UKI's own.
	KernelArgs []string
	// Console gets each line of the first serial port, without escape sequences. The guest waits
	// while it runs, and it must not wait for the machine to stop.
	Console func(line string)
	// Keyboard, if set, is typed at the first serial port.
	Keyboard *os.File
	// DebugShell adds a second serial port, on a socket in Dir, and has systemd run a root shell
	// there: see Machine.Shell.
	DebugShell bool
}

var hostnamePattern = regexp.MustCompile(`^[A-Za-z0-9.-]{0,32}$`)

// resolve checks c and fills in its defaults.
func (c Config) resolve() (Config, error) {
	switch {
	case c.Dir == "":
		return c, errors.New("a virtual machine needs a folder")
	case c.CPUs < 0 || c.MemoryMiB < 0 || c.Slowdown < 0 || c.DiskSize < 0:
		return c, invalid.Errorf("a virtual machine's CPUs, memory, disk size and slowdown must be positive")
	case slices.ContainsFunc(c.DataDisks, func(path string) bool { return !filepath.IsAbs(path) }):
		return c, errors.New("a virtual machine's data disks need absolute paths")
	case !hostnamePattern.MatchString(c.Hostname):
		// QEMU's DHCP server cuts longer names short.
		return c, invalid.Errorf("host name %q: use at most 32 letters, digits, dots and hyphens", c.Hostname)
	}
	for _, port := range c.Forward {
		if port < 1 || port > 65535 {
			return c, invalid.Errorf("cannot forward port %d: ports run from 1 to 65535", port)
		}
	}
	if err := c.checkBoot(); err != nil {
		return c, err
	}
	if err := c.checkNetwork(); err != nil {
		return c, err
	}
	c.CPUs = cmp.Or(c.CPUs, DefaultCPUs)
	c.MemoryMiB = cmp.Or(c.MemoryMiB, DefaultMemoryMiB)
	c.Slowdown = cmp.Or(c.Slowdown, DefaultSlowdown)
	return c, nil
}
