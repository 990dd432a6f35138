package diskimage

import (
	"bytes"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/imgctl/imgctl/internal/disk"
	"github.com/imgctl/imgctl/internal/disk/disktest"
)

func wantAll(t *testing.T, output string, wants ...string) {
	t.Helper()
	squeezed := strings.ToLower(strings.Join(strings.Fields(output), " "))
	for _, want := range wants {
		if !strings.Contains(squeezed, strings.ToLower(want)) {
			t.Errorf("no %q in:\n%s", want, output)
		}
	}
}

// cut has qemu-img copy part of a disk into a file of its own.
func cut(t *testing.T, raw string, part disk.Extent) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "partition")
	disktest.Run(t, "qemu-img", "convert", "-O", "raw", "--image-opts",
		fmt.Sprintf("driver=raw,offset=%d,size=%d,file.filename=%s", part.Offset, part.Size, raw), path)
	return path
}

func TestIndependentReaders(t *testing.T) {
	spec := testSpec(t)
	c, layout := compose(t, spec), disk.NewLayout(testSlotSize)
	raw, raw4k, qcow2 := writeRaw(t, c, 512), writeRaw(t, c, 4096), writeQcow2(t, c)

	t.Run("sgdisk", func(t *testing.T) {
		wantAll(t, disktest.Run(t, "sgdisk", "--verify", "--print", raw), "No problems found",
			"1 2048 4095 1024.0 KiB EF02 imgctl-bios", "2 4096 2101247 1024.0 MiB EF00 imgctl-esp")
		undash := func(s string) string { return strings.ReplaceAll(s, "-", "") }
		wantAll(t, undash(disktest.Run(t, "sgdisk", "--info=3", raw)), "(Linux x8664 root (/))", c.RootHash()[:32])
		wantAll(t, undash(disktest.Run(t, "sgdisk", "--info=4", raw)), "(Linux x8664 root verity)", c.RootHash()[32:])
	})

	// sgdisk takes every file for a disk with 512-byte sectors.
	t.Run("fdisk", func(t *testing.T) {
		out := disktest.Run(t, "fdisk", "--sector-size=4096", "--list", raw4k)
		wantAll(t, out, "Disklabel type: gpt", "256 511 256 1M BIOS boot", "512 262655 262144 1G EFI System", "8M Linux root (x86-64)")
		if strings.Contains(out, "GPT") {
			t.Errorf("it complains:\n%s", out)
		}
	})

	t.Run("BIOS boot loader", func(t *testing.T) {
		start := readFile(t, cut(t, raw, disk.Extent{Size: layout.BIOS.End()}))
		if !bytes.HasPrefix(start, spec.BIOS.BootSector) || !bytes.HasPrefix(start[2048*512:], spec.BIOS.Core) {
			t.Error("it is not in the MBR and at sector 2048")
		}
	})

	for sectorSize, raw := range map[int]string{512: raw, 4096: raw4k} {
		t.Run(fmt.Sprint("fsck.vfat and mtools ", sectorSize), func(t *testing.T) {
			esp := cut(t, raw, layout.ESP)
			wantAll(t, disktest.Run(t, "fsck.vfat", "-n", "-v", esp), "32 bit entries", fmt.Sprint(sectorSize, " bytes per logical sector"))
			dir, entry := t.TempDir(), "imgctl_1_"+c.RootHash()[:16]
			disktest.Run(t, "mcopy", "-s", "-i", esp, "::/EFI", "::/loader", "::/grub", dir)
			for name, want := range map[string][]byte{"EFI/BOOT/BOOTX64.EFI": spec.Loader, "loader/loader.conf": []byte("timeout 0\neditor no\n")} {
				if !bytes.Equal(readFile(t, filepath.Join(dir, name)), want) {
					t.Errorf("%s differs", name)
				}
			}
			wantAll(t, disktest.Run(t, "objdump", "-h", filepath.Join(dir, "EFI/Linux", entry+".efi")), "1 .osrel", "2 .cmdline", "3 .uname",
				"4 .imgctl", fmt.Sprintf("6 .initrd %08x", len(spec.Initrd)), fmt.Sprintf("7 .linux %08x", len(spec.Kernel)))
			wantAll(t, disktest.Run(t, "grub-editenv", filepath.Join(dir, "grub/grubenv"), "list"), "imgctl_default="+entry)
			disktest.Run(t, "grub-script-check", filepath.Join(dir, "grub", entry+".cfg"))
		})

		t.Run(fmt.Sprint("veritysetup ", sectorSize), func(t *testing.T) {
			disktest.Run(t, "veritysetup", "verify", cut(t, raw, layout.A.Root), cut(t, raw, layout.A.Hash), c.RootHash())
		})
	}

	t.Run("qemu-img", func(t *testing.T) {
		wantAll(t, disktest.Run(t, "qemu-img", "check", qcow2), "No errors")
		converted := filepath.Join(t.TempDir(), "converted")
		disktest.Run(t, "qemu-img", "convert", "-O", "raw", qcow2, converted)
		wantAll(t, disktest.Run(t, "sgdisk", "--verify", "--print", converted), "No problems found", "12.0 GiB")
		partitions := disk.Extent{Offset: layout.BIOS.Offset, Size: layout.A.Hash.End() - layout.BIOS.Offset}
		wantAll(t, disktest.Run(t, "qemu-img", "compare", cut(t, converted, partitions), cut(t, raw, partitions)), "identical")
	})
}
