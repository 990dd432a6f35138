package iso

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/imgctl/imgctl/builder/internal/grub"
	"github.com/imgctl/imgctl/builder/internal/hosttool"
	"github.com/imgctl/imgctl/internal/disk"
	"github.com/imgctl/imgctl/internal/disk/bootdisk"
	"github.com/imgctl/imgctl/internal/disk/disktest"
	"github.com/imgctl/imgctl/internal/disk/uki"
	"github.com/imgctl/imgctl/internal/disk/wholefile"
	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/internal/installer"
)

const blockSize = 2048

var testRoot = disktest.Noise(1, 1<<20+7)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// testMaker runs the host's xorriso in place of the lock's.
func testMaker(t *testing.T) Maker {
	host := hosttool.Root{Dir: "/"}
	if _, err := host.Command("/usr/bin/xorriso", "-version").Run(t.Context()); err != nil {
		disktest.Missing(t, "xorriso")
	}
	return Maker{Tools: host}
}

func testSpec(t *testing.T, initrdSize int) Spec {
	image, err := uki.Assemble(disktest.EFIProgram(nil), []uki.Section{
		{Name: ".initrd", Data: disktest.Noise(2, initrdSize)}, {Name: ".linux", Data: disktest.Noise(3, 100_001)},
	})
	must(t, err)
	return Spec{
		Pin: installer.Pin{RootHash: strings.Repeat("ab", 32)}, Image: imagemeta.Image{Profile: "test", Arch: "amd64"},
		RootFile: bytes.NewReader(testRoot), UKI: image, CommandLine: "quiet",
		BIOS: grub.CD{ElTorito: disktest.Noise(4, 40_000), HybridMBR: disktest.Noise(5, 512)},
	}
}

func build(t *testing.T, spec Spec) []byte {
	boot, err := newBootFiles(spec)
	must(t, err)
	return buildWith(t, spec, boot)
}

// buildWith reads the ISO through a file that was open before, as the builder does.
func buildWith(t *testing.T, spec Spec, boot bootFiles) []byte {
	dir := t.TempDir()
	file, err := os.Create(filepath.Join(dir, "a user's *.iso"))
	must(t, err)
	defer file.Close()
	must(t, testMaker(t).write(t.Context(), file.Name(), spec, boot))
	if left, _ := os.ReadDir(dir); len(left) != 1 {
		t.Errorf("the folder holds %v", left)
	}
	image, err := io.ReadAll(file)
	must(t, err)
	return image
}

// efiEntry reads El Torito's catalog as firmware does, without xorriso.
func efiEntry(t *testing.T, image []byte) (offset, sectors int) {
	record := image[17*blockSize:]
	catalog := image[int(binary.LittleEndian.Uint32(record[71:]))*blockSize:]
	bios, header, efi := catalog[32:], catalog[64:], catalog[96:]
	if !bytes.HasPrefix(record[7:], []byte("EL TORITO")) || catalog[1] != 0 || bios[0] != 0x88 || header[1] != 0xef || efi[0] != 0x88 {
		t.Fatalf("the catalog lacks a bootable entry for BIOS or UEFI: %x", catalog[:128])
	}
	return int(binary.LittleEndian.Uint32(efi[8:])) * blockSize, int(binary.LittleEndian.Uint16(efi[6:]))
}

// numbers returns the groups of a pattern that text must match.
func numbers(t *testing.T, text, pattern string) (found []int) {
	t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(text)
	if match == nil {
		t.Fatalf("no %s in:\n%s", pattern, text)
	}
	for _, group := range match[1:] {
		n, _ := strconv.Atoi(group)
		found = append(found, n)
	}
	return found
}

func TestIndependentReaders(t *testing.T) {
	spec := testSpec(t, 200_003)
	image := build(t, spec)
	path, files := disktest.WriteFile(t, "test.iso", image), t.TempDir()
	espAt, _ := efiEntry(t, image)
	extract := func(t *testing.T, name string) []byte {
		to := filepath.Join(files, filepath.Base(name))
		disktest.Run(t, "xorriso", "-osirrox", "on", "-indev", path, "-extract", name, to)
		data, err := os.ReadFile(to)
		must(t, err)
		return data
	}

	t.Run("the installer finds its files by the label", func(t *testing.T) {
		if found := disktest.Run(t, "blkid", "-p", "-o", "export", path); !strings.Contains(found, "\nLABEL="+spec.Pin.Label()+"\n") || !strings.Contains(found, "\nTYPE=iso9660") {
			t.Errorf("blkid finds %s", found)
		}
		if !bytes.Equal(extract(t, installer.RootOnISO), testRoot) || !bytes.Contains(extract(t, installer.ImageOnISO), []byte(`"test"`)) {
			t.Error("the root file or the image document differs")
		}
	})
	t.Run("the config area is one extent with a plain name", func(t *testing.T) {
		report := disktest.Run(t, "xorriso", "-read_fs", "ecma119", "-ecma119_map", "lowercase", "-indev", path, "-find", installer.ConfigsOnISO, "-exec", "report_lba")
		area := numbers(t, report, `File data lba: +0 , +(\d+) , +(\d+)`)
		if !bytes.Equal(image[area[0]*blockSize:][:area[1]*blockSize], make([]byte, installer.ConfigsSize)) {
			t.Errorf("the area is not %d zeros: %s", installer.ConfigsSize, report)
		}
	})
	t.Run("a CD and a stick offer UEFI the same UKI", func(t *testing.T) {
		table := disktest.Run(t, "sgdisk", "--print", path)
		if start := numbers(t, table, `(\d+) +\d+ +\S+ MiB +EF00`)[0]; start*sectorSize != espAt {
			t.Errorf("El Torito's image is at byte %d, and the table is:\n%s", espAt, table)
		}
		loader := filepath.Join(files, "loader")
		disktest.Run(t, "mcopy", "-i", fmt.Sprintf("%s@@%d", path, espAt), "::/"+bootdisk.LoaderPaths["amd64"], loader)
		if got, err := os.ReadFile(loader); err != nil || !bytes.Equal(got, spec.UKI) {
			t.Errorf("%s differs; error %v", bootdisk.LoaderPaths["amd64"], err)
		}
	})
	t.Run("a stick leads BIOS to GRUB, and GRUB to that UKI", func(t *testing.T) {
		const bootCode, nextSectorAt, secondEntry = 432, 0x1b0, 446 + 16
		// The boot code skips the four sectors that start a CD.
		next := image[binary.LittleEndian.Uint64(image[nextSectorAt:])*sectorSize:]
		if !bytes.Equal(image[:bootCode], spec.BIOS.HybridMBR[:bootCode]) || !bytes.HasPrefix(next, spec.BIOS.ElTorito[blockSize:blockSize+256]) || image[secondEntry] != 0x80 {
			t.Errorf("the MBR is %x", image[:sectorSize])
		}
		blocks := numbers(t, string(extract(t, configPath)), `\(esp\)(\d+)\+(\d+)`)
		if !bytes.Equal(extract(t, espPath)[blocks[0]*sectorSize:][:blocks[1]*sectorSize], spec.UKI) {
			t.Errorf("the sectors %v are not the UKI", blocks)
		}
	})
}

func TestSectorCountNeverWraps(t *testing.T) {
	// An image takes whole blocks of four sectors.
	for sectors, want := range map[int]int{65_532: 65_532, 65_535: 0, 65_536: 0, 73_728: 0} {
		volume := append([]byte("start"), make([]byte, sectors*sectorSize-len("start"))...)
		image := buildWith(t, testSpec(t, 1), bootFiles{esp: bytes.NewReader(volume)})
		if at, got := efiEntry(t, image); got != want || !bytes.HasPrefix(image[at:], volume) {
			t.Errorf("an image of %d sectors is listed with %d at byte %d, want %d", sectors, got, at, want)
		}
	}
}

func TestESPIsFAT32AtEverySize(t *testing.T) {
	const minClusters = 65_525
	for _, size := range []int64{1, 33*disk.MiB - 1, 100 * disk.MiB} {
		boot, err := newBootFiles(testSpec(t, int(size)))
		must(t, err)
		path := filepath.Join(t.TempDir(), "esp")
		must(t, wholefile.Save(path, io.NewSectionReader(boot.esp, 0, boot.esp.Size())))
		if clusters := numbers(t, disktest.Run(t, "fsck.vfat", "-n", "-v", path), `(\d+) data clusters`)[0]; clusters < minClusters {
			t.Errorf("an initrd of %d bytes gives %d clusters", size, clusters)
		}
	}
}

func TestBytesDependOnTheSpecAlone(t *testing.T) {
	first := build(t, testSpec(t, 1))
	defer syscall.Umask(syscall.Umask(0o077))
	t.Setenv("TZ", "Asia/Kathmandu")
	t.Setenv("SOURCE_DATE_EPOCH", "1")
	if !bytes.Equal(first, build(t, testSpec(t, 1))) {
		t.Error("two builds differ")
	}
	if created := string(first[16*blockSize+813:][:16]); created != "2026010100000000" {
		t.Errorf("the ISO is dated %s", created)
	}
}
