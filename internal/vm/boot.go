package vm

import (
	"errors"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Boot is what the firmware tries first at every start. The machine's own disk comes next.
type Boot int

// The ways to boot.
const (
	FromDisk Boot = iota
	// FromCD and FromUSB boot Config.Medium.
	FromCD
	FromUSB
	// FromPXE and FromHTTP boot through each network card in turn.
	FromPXE
	FromHTTP
)

// diskBootIndex comes after the medium's and those of all network cards.
const diskBootIndex = 100

func (b Boot) usesMedium() bool  { return b == FromCD || b == FromUSB }
func (b Boot) usesNetwork() bool { return b == FromPXE || b == FromHTTP }

func (c Config) checkBoot() error {
	switch {
	case c.Boot == FromDisk && c.Image == "":
		return errors.New("a virtual machine needs an image, or something else to boot")
	case c.Boot.usesMedium() != filepath.IsAbs(c.Medium):
		return errors.New("a virtual machine's medium needs an absolute path, and a drive to boot it from")
	case c.BIOS && c.Boot == FromHTTP:
		return errors.New("HTTP boot needs UEFI")
	case !slices.Contains([]int{0, 512, 4096}, c.SectorSize):
		return errors.New("a virtual machine's disk has sectors of 512 or 4096 bytes")
	}
	return nil
}

func firmwareArgs(host Host, cfg Config) []string {
	if cfg.BIOS {
		return nil
	}
	code, args := host.FirmwareCode, []string(nil)
	if cfg.SecureBoot {
		// Debian and Fedora keep that build beside the plain one.
		code, args = strings.TrimSuffix(code, ".fd")+".secboot.fd", []string{"-global", "driver=cfi.pflash01,property=secure,value=on"}
	}
	args = append(args, "-drive", "if=pflash,format=raw,readonly=on,file="+escape(code), "-drive", "if=pflash,format=raw,file="+VariablesName)
	// OVMF would wait for each kind of network boot that comes before the one that is wanted.
	for _, kind := range map[Boot][]string{FromPXE: {"IPv6"}, FromHTTP: {"IPv6", "IPv4PXE"}}[cfg.Boot] {
		args = append(args, "-fw_cfg", "name=opt/org.tianocore/"+kind+"Support,string=n")
	}
	return args
}

func driveArgs(cfg Config) []string {
	device := "virtio-blk-pci,drive=disk,bootindex=" + strconv.Itoa(diskBootIndex)
	if cfg.SectorSize != 0 {
		size := strconv.Itoa(cfg.SectorSize)
		device += ",logical_block_size=" + size + ",physical_block_size=" + size
	}
	args := []string{"-drive", "if=none,id=disk,format=qcow2,discard=unmap,file=" + diskName, "-device", device}
	medium := "if=none,id=medium,format=raw,file=" + escape(cfg.Medium)
	switch cfg.Boot {
	case FromCD:
		args = append(args, "-drive", medium+",media=cdrom", "-device", "ahci,id=sata", "-device", "ide-cd,bus=sata.0,drive=medium,bootindex=1")
	case FromUSB:
		// A real stick can be written to, so the guest must pass it over for another reason.
		args = append(args, "-drive", medium+",snapshot=on", "-device", "qemu-xhci", "-device", "usb-storage,drive=medium,removable=on,bootindex=1")
	}
	return args
}

// cardOptions lets the firmware boot through the nth card. OVMF has a driver of its own, and
// SeaBIOS needs QEMU's option ROM.
func cardOptions(cfg Config, n int) string {
	if !cfg.Boot.usesNetwork() {
		return ",romfile="
	}
	options := ",bootindex=" + strconv.Itoa(1+n)
	if !cfg.BIOS {
		options += ",romfile="
	}
	return options
}
