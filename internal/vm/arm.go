package vm

import (
	"path/filepath"
	"strconv"
)

// armTickRate is the fastest that QEMU's timer counts, whatever rate it reports. Overstating that slows the guest's clock.
const armTickRate = 1_000_000_000

// ARMHostIn is HostIn for Debian 13's qemu-system-arm and qemu-efi-aarch64. Its machines boot only
// from their disks, and their clocks can be slowed by up to DefaultSlowdown.
func ARMHostIn(root string) Host {
	host := HostIn(root)
	program := &host.QEMU[len(host.QEMU)-1]
	*program = filepath.Join(filepath.Dir(*program), "qemu-system-aarch64")
	firmware := filepath.Join(host.FirmwareCode, "../../AAVMF")
	host.ARM, host.FirmwareCode, host.FirmwareVars = true, filepath.Join(firmware, "AAVMF_CODE.fd"), filepath.Join(firmware, "AAVMF_VARS.fd")
	return host
}

func (a Accel) armArgs() []string {
	// With `max`, pointer authentication would take most of the time.
	return []string{"-accel", "tcg,thread=multi", "-machine", "virt,gic-version=3", "-cpu", "neoverse-n1,cntfrq=" + strconv.Itoa(a.Slowdown*armTickRate)}
}
