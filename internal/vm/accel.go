package vm

import (
	"os"
	"regexp"
	"runtime"
	"strconv"
	"sync"
)

// Accel is how a machine's CPU runs.
type Accel struct {
	KVM bool
	// Slowdown is how many of the host's seconds pass in one of the guest's. It is 1 with KVM.
	Slowdown int
	arm      bool
}

// String describes a for a progress line.
func (a Accel) String() string {
	switch {
	case a.KVM:
		return "KVM"
	case a.Slowdown > 1:
		return "emulation, guest clock at 1/" + strconv.Itoa(a.Slowdown) + " speed"
	}
	return "emulation"
}

// ChooseAccel returns how a machine with a Config.Slowdown will run.
func ChooseAccel(slowdown int) Accel {
	if HasKVM() {
		return Accel{KVM: true, Slowdown: 1}
	}
	return Accel{Slowdown: slowdown}
}

// Some sandboxes have a /dev/kvm without the CPU's support, and firmware crashes on it.
var virtualizationFlag = regexp.MustCompile(`(?m)^flags\s*:.* (vmx|svm)( |$)`)

// HasKVM reports whether machines will run with hardware virtualization.
func HasKVM() bool {
	if runtime.GOARCH != "amd64" {
		return false
	}
	cpuinfo, err := os.ReadFile("/proc/cpuinfo")
	if err != nil || !virtualizationFlag.Match(cpuinfo) {
		return false
	}
	kvm, err := os.OpenFile("/dev/kvm", os.O_RDWR, 0)
	return err == nil && kvm.Close() == nil
}

func (h Host) accel(slowdown int) Accel {
	if h.ARM {
		return Accel{Slowdown: min(slowdown, DefaultSlowdown), arm: true}
	}
	return ChooseAccel(slowdown)
}

func (a Accel) qemuArgs(secureBoot bool) []string {
	if a.arm {
		return a.armArgs()
	}
	smm := "off"
	if secureBoot {
		smm = "on"
	}
	// The guest needs no option ROM, and an unpacked QEMU may not find them.
	machine := []string{"-machine", "q35,sata=off,smm=" + smm, "-global", "apic-common.vapic=off"}
	if a.KVM {
		return append(machine, "-accel", "kvm", "-cpu", "host")
	}
	// Five-level paging only makes each emulated page walk longer. The chipset's watchdog runs in
	// real time, and would reset a guest that feeds it by a slowed clock.
	return append(machine, "-accel", "tcg,thread=multi", "-cpu", "max,la57=off", "-watchdog-action", "none")
}

var hostTSCKHz = sync.OnceValue(measureTSCKHz)

// KernelArgs slow the guest's clock by overstating the rate of its time stamp counter. At full
// speed, a control plane's periodic work alone starves an emulated CPU and its time-outs fire.
func (a Accel) KernelArgs() []string {
	if a.KVM {
		return nil
	}
	args := []string{"mitigations=off", "nowatchdog", "init_on_alloc=0", "audit=0"}
	if a.Slowdown == 1 {
		return args
	}
	if !a.arm {
		args = append(args, "tsc=reliable", "tsc_early_khz="+strconv.Itoa(a.Slowdown*hostTSCKHz()))
	}
	// NTP would keep stepping the clock.
	return append(args, "highres=off", "systemd.mask=systemd-timesyncd.service")
}
