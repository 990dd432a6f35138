package install

import (
	"errors"
	"strings"
	"testing"

	"github.com/imgctl/imgctl/firstboot/internal/install/installtest"
	"github.com/imgctl/imgctl/internal/disk"
	"github.com/imgctl/imgctl/internal/disk/bootdisk"
	"github.com/imgctl/imgctl/internal/disk/disktest"
	"github.com/imgctl/imgctl/internal/installer"
	"github.com/imgctl/imgctl/internal/nodeconfig"
)

func TestStickInstallsOnceAndThenBoots(t *testing.T) {
	m := newMachine(t)
	m.addDisk("sda", diskSize, 512, "ID_FS_LABEL="+m.image.Pin.Label())
	m.addDisk("nvme0n1", diskSize, 4096)
	m.insertISO(installer.Configs{Default: anyDisk("default"), Nodes: []installer.Node{{Name: "n", MACs: []string{secondMAC}, Config: anyDisk("own")}}})
	m.start().ends("reboot").says("installing to nvme0n1 (6GiB) from the ISO, with the config from the ISO",
		"writing nvme0n1: 100%", "nvme0n1 is installed", "booting nvme0n1 through the firmware")
	m.wantCluster("nvme0n1", "own")
	m.wantKind("sda", bootdisk.Blank)
	if value, _ := m.root.ReadFile("/proc/sys/net/ipv4/conf/all/arp_ignore"); string(value) != "1" {
		t.Errorf("arp_ignore is %q", value)
	}

	m.arrive()
	m.image = installtest.NewImage(t, 2)
	m.insertISO(installer.Configs{Default: anyDisk("later")})
	m.start().ends("reboot").says("nvme0n1 (6GiB) holds a finished install").wroteNothing()
	m.wantCluster("nvme0n1", "own")
}

func TestNoKexecUnderSecureBoot(t *testing.T) {
	m := newMachine(t)
	m.addDisk("sda", diskSize, 512)
	m.insertISO(installer.Configs{Default: anyDisk("a")})
	m.write(variables+"/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c", "\x06\x00\x00\x00\x01")
	m.start().ends("reboot")
	r := m.start()
	if <-r.done; r.err == nil || !strings.Contains(r.err.Error(), "Secure Boot") || m.loaded != "" {
		t.Errorf("error %v, loaded %q", r.err, m.loaded)
	}
}

func TestFirmwareThatIgnoresBootNextEndsInNoLoop(t *testing.T) {
	m := newMachine(t)
	m.addDisk("sda", diskSize, 512)
	m.insertISO(installer.Configs{Default: anyDisk("a")})
	m.start().ends("reboot")
	m.start().ends("kexec").says("started the installer again", "booting sda by kexec").wroteNothing()
	if want := "linux initrd roothash=" + m.image.Pin.RootHash; m.loaded != want {
		t.Errorf("loaded %q, want %q", m.loaded, want)
	}

	m.start().ends("reboot")
	m.kexecErr = errors.New("locked down")
	r := m.start()
	if <-r.done; r.err == nil || !strings.Contains(r.err.Error(), "Put it first in the boot order") || strings.Contains(strings.Join(m.calls, "\n"), "--force") {
		t.Errorf("error %v, calls %q", r.err, m.calls)
	}
}

func TestWipeOrdersWorkOnce(t *testing.T) {
	m := newMachine(t)
	must(t, m.root.Remove("/sys/firmware"))
	m.addDisk("sda", diskSize, 512)
	m.write("/proc/cmdline", "imgctl.wipe=argument")
	m.insertISO(installer.Configs{Default: anyDisk("a"), Wipe: "one"})
	m.start().ends("kexec")
	// Both count as used, though the disk was blank.
	m.insertISO(installer.Configs{Default: anyDisk("b"), Wipe: "one"})
	m.start().ends("kexec").wroteNothing()
	m.insertISO(installer.Configs{Default: anyDisk("b"), Wipe: "two"})
	m.start().ends("kexec")
	m.insertISO(installer.Configs{Default: anyDisk("c"), Wipe: "one"})
	m.start().ends("kexec").wroteNothing()
	m.wantCluster("sda", "b")
}

func TestUsedOrderSparesADiskThatCameLater(t *testing.T) {
	m := newMachine(t)
	m.addDisk("sda", diskSize, 512)
	m.scribble("sda")
	m.insertISO(installer.Configs{Default: anyDisk("a"), Wipe: "one"})
	m.start().ends("reboot")
	m.addDisk("sda", diskSize, 512)
	m.scribble("sda")
	m.start().says("sda (6GiB) holds other data, and there is no unused wipe order").wroteNothing()
	m.wantKind("sda", bootdisk.Other)
}

func TestPromptTakesOnlyTheDisksName(t *testing.T) {
	m := newMachine(t)
	m.addDisk("sda", diskSize, 512)
	m.write("/fake/wipefs", "gpt\nddf_raid_member\nPMBR\n")
	m.insertISO(installer.Configs{Default: anyDisk("a")})
	r := m.start().says("type sda and press Enter")
	for _, line := range []string{"", "yes", "sdb", "sda1", ""} {
		m.typed <- line
	}
	m.wantKind("sda", bootdisk.Blank)
	m.typed <- "sda"
	r.ends("reboot")
	m.wantCluster("sda", "a")
}

func TestItKeepsLookingForMediumAndConfig(t *testing.T) {
	m := newMachine(t)
	m.addDisk("sda", diskSize, 512)
	r := m.start().says("no medium is labelled " + m.image.Pin.Label())
	m.insertISO(installer.Configs{})
	r.says("no Ignition config was found for this machine, whose MAC addresses are "+firstMAC+" "+secondMAC, "imgctl iso embed")
	m.write("/run/imgctl/cidata/openstack/latest/user_data", `{"ignition":{"version":"3.5.0"},"SECRET":1}`)
	m.addDisk("sdb", diskSize, 512, "ID_FS_LABEL=config-2")
	m.write("/dev/disk/by-label/config-2", "")
	r.says("the config from the volume config-2 cannot be used")
	m.wantKind("sda", bootdisk.Blank)
	m.write("/run/imgctl/cidata/openstack/latest/user_data", string(anyDisk("drive")))
	r.ends("reboot")
	m.wantCluster("sda", "drive")
}

func TestConfigSourcesHaveAnOrder(t *testing.T) {
	m := newMachine(t)
	m.addDisk("sda", diskSize, 512)
	// Each config selects a disk that is not there, which names it on the console.
	named := func(name string) []byte { return configFor("a", nodeconfig.DiskSelector{Serial: name}) }
	m.insertISO(installer.Configs{})
	for _, source := range []struct {
		name string
		add  func(config []byte)
	}{
		{"platform", func(config []byte) {
			m.writeAll("/", map[string]string{"sys/bus/acpi/devices/QEMU0002:00/hid": "", "fake/fw_cfg": string(config)})
		}},
		{"volume", func(config []byte) {
			m.writeAll("/", map[string]string{"dev/disk/by-label/CIDATA": "", "run/imgctl/cidata/user-data": string(config)})
		}},
		{"iso", func(config []byte) { m.insertISO(installer.Configs{Default: config}) }},
		{"server", func(config []byte) { m.serve().set(config, "") }},
		{"url", func(config []byte) {
			cmdline, _ := m.root.ReadFile("/proc/cmdline")
			m.writeAll("/", map[string]string{"proc/cmdline": string(cmdline) + " ignition.config.url=tftp://a.invalid/b", "fake/url": string(config)})
		}},
	} {
		source.add(named(source.name))
		m.start().says(`no disk matches install.disk {serial: "` + source.name + `"}`).wroteNothing()
	}
}

func TestRefusalsWriteNothing(t *testing.T) {
	for want, arrange := range map[string]func(*machine){
		`2 disks match install.disk {}, so nothing is written. The disks are:` + "\n" + `  sda (6GiB) {serial: "of-sda", path: "/dev/sda"}: blank`: func(m *machine) {
			m.addDisk("sdb", diskSize, 512)
		},
		"sda (2GiB) is too small": func(m *machine) { m.addDisk("sda", 2*disk.GiB, 512) },
		"a BIOS cannot boot": func(m *machine) {
			m.addDisk("sda", diskSize, 4096)
			must(m.t, m.root.Remove("/sys/firmware"))
		},
		"sda is left as it was: the root file is damaged or belongs to another image": func(m *machine) {
			m.write(isoDir+installer.RootOnISO, string(installtest.NewImage(m.t, 2).RootFile))
		},
		"the configs in the ISO are damaged":        func(m *machine) { m.write(isoDir+installer.ConfigsOnISO, "SECRET") },
		"correct the kernel argument imgctl.root: ": func(m *machine) { m.write("/proc/cmdline", "imgctl.root=ftp://SECRET") },
	} {
		t.Run(want[:18], func(t *testing.T) {
			m := newMachine(t)
			m.addDisk("sda", diskSize, 512)
			m.insertISO(installer.Configs{Default: anyDisk("a"), Wipe: "one"})
			arrange(m)
			m.start().says(want).powerOff()
			m.wantKind("sda", bootdisk.Blank)
		})
	}
}

func TestOrderForAnotherDiskLeavesTheInstallBooting(t *testing.T) {
	m := newMachine(t)
	m.addDisk("sda", diskSize, 512)
	m.addDisk("sdb", diskSize, 512)
	m.insertISO(installer.Configs{Default: configFor("a", nodeconfig.DiskSelector{Serial: "of-sdb"})})
	m.start().ends("reboot")
	m.arrive()
	m.insertISO(installer.Configs{Default: configFor("b", nodeconfig.DiskSelector{Serial: "of-sda"}), Wipe: "one"})
	m.start().ends("reboot").says("another disk holds an install", "giving up", "booting sdb").wroteNothing()
	m.wantKind("sda", bootdisk.Blank)
}

func TestATableWithoutPartitionsNeedsNoOrder(t *testing.T) {
	for _, label := range []string{"gpt", "dos"} {
		t.Run(label, func(t *testing.T) {
			m := newMachine(t)
			m.addDisk("sda", diskSize, 512)
			device := m.root.Path("/dev/sda")
			disktest.Run(t, "sfdisk", "--version")
			disktest.Run(t, "sh", "-c", `echo "label: $1" | PATH=$PATH:/usr/sbin sfdisk --no-reread --no-tell-kernel "$0"`, device, label)
			found := disktest.Run(t, "wipefs", "--no-act", "--noheadings", "--output=TYPE", "--", device)
			if !strings.Contains(found, label) {
				t.Fatalf("wipefs found %q", found)
			}
			m.write("/fake/wipefs", found)
			m.insertISO(installer.Configs{Default: anyDisk("a")})
			m.start().ends("reboot")
			m.wantCluster("sda", "a")
		})
	}
}

func TestAWipeOrderSparesTheStickOfAnotherImage(t *testing.T) {
	m := newMachine(t)
	m.addDisk("sda", diskSize, 512, "ID_FS_LABEL="+installtest.NewImage(t, 2).Pin.Label())
	m.insertISO(installer.Configs{Default: anyDisk("a"), Wipe: "one"})
	r := m.start().says("no disk matches", "another image's ISO")
	m.addDisk("sdb", diskSize, 512)
	r.ends("reboot")
	m.wantKind("sda", bootdisk.Blank)
	m.wantCluster("sdb", "a")
}

func TestAnAnswerDoesNotPassToADiskThatTakesTheName(t *testing.T) {
	m := newMachine(t)
	m.addDisk("sda", diskSize, 512, "DEVLINKS=/dev/disk/by-diskseq/1")
	m.scribble("sda")
	m.insertISO(installer.Configs{Default: anyDisk("a")})
	must(t, m.root.Remove(isoDir+installer.RootOnISO))
	r := m.start().says("type sda and press Enter")
	m.typed <- "sda"
	r.says("the root file is out of reach")
	// It is alike in size and serial, as virtual disks and USB bridges are.
	m.write("/fake/udev/sda", "P: /sda\nE: ID_SERIAL_SHORT=of-sda\nE: DEVLINKS=/dev/disk/by-diskseq/2 /dev/disk/by-path/later\n")
	r.says(`path: "/dev/disk/by-path/later"}: other data`).wroteNothing()
}
