// Package iso makes the installer's hybrid ISO with the locked xorriso. It boots under BIOS and
// UEFI, each as a CD and as a disk.
package iso

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strconv"

	"github.com/google/uuid"

	"github.com/imgctl/imgctl/builder/internal/grub"
	"github.com/imgctl/imgctl/builder/internal/hosttool"
	"github.com/imgctl/imgctl/builder/internal/tree"
	"github.com/imgctl/imgctl/internal/disk/wholefile"
	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/internal/installer"
)

// Paths on the ISO.
const (
	espPath      = "/efi.img"
	elToritoPath = "/boot/grub/eltorito.img"
	configPath   = "/boot/grub/grub.cfg"
	catalogPath  = "/boot/boot.cat"
)

// Names in the scratch folder.
const (
	filesDir = "files"
	mbrName  = "mbr"
)

// Spec is everything that decides an ISO's bytes.
type Spec struct {
	Pin      installer.Pin
	Image    imagemeta.Image
	RootFile io.Reader
	// UKI is the installer, and CommandLine the one that it holds.
	UKI         []byte
	CommandLine string
	// BIOS may be empty, for an ISO that boots only under UEFI.
	BIOS grub.CD
}

// Maker makes ISOs.
type Maker struct{ Tools hosttool.Root }

// Write writes the ISO to an absolute path, whose folder takes temporary files too.
func (m Maker) Write(ctx context.Context, path string, spec Spec) error {
	boot, err := newBootFiles(spec)
	if err != nil {
		return err
	}
	return m.write(ctx, path, spec, boot)
}

func (m Maker) write(ctx context.Context, path string, spec Spec, boot bootFiles) error {
	document, err := json.Marshal(spec.Image)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp(filepath.Dir(path), "iso")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	files := map[string]io.Reader{
		filesDir + espPath:                io.NewSectionReader(boot.esp, 0, boot.esp.Size()),
		filesDir + installer.ImageOnISO:   bytes.NewReader(document),
		filesDir + installer.RootOnISO:    spec.RootFile,
		filesDir + installer.ConfigsOnISO: bytes.NewReader(make([]byte, installer.ConfigsSize)),
	}
	if spec.hasBIOS() {
		files[mbrName], files[filesDir+elToritoPath] = bytes.NewReader(spec.BIOS.HybridMBR), bytes.NewReader(spec.BIOS.ElTorito)
		files[filesDir+configPath] = bytes.NewBufferString(boot.grubConfig)
	}
	if err := os.MkdirAll(filepath.Join(dir, filesDir, filepath.Dir(catalogPath)), 0o755); err != nil {
		return err
	}
	for name, contents := range files {
		if err := wholefile.Save(filepath.Join(dir, name), contents); err != nil {
			return err
		}
	}
	xorriso := m.Tools.Command("/usr/bin/xorriso", arguments(path, spec)...)
	xorriso.Dir = dir
	xorriso.Env = []string{"SOURCE_DATE_EPOCH=" + strconv.FormatInt(tree.Epoch.Unix(), 10)}
	_, err = xorriso.Run(ctx)
	return err
}

func (s Spec) hasBIOS() bool { return len(s.BIOS.ElTorito) > 0 }

func arguments(path string, spec Spec) []string {
	pin := spec.Pin
	args := []string{
		"-no_rc", "-as", "mkisofs", "-quiet", "-o", path,
		// Level 3 allows a root file of over 4 GiB.
		"-iso-level", "3", "-volid", pin.Label(),
		// Nothing of the host's reaches the ISO.
		"-rational-rock", "-dir-mode", "0555", "-file-mode", "0444",
		"--set_all_file_dates", "@" + strconv.FormatInt(tree.Epoch.Unix(), 10),
		"--gpt_disk_guid", uuid.NewSHA1(uuid.Nil, []byte("iso "+pin.RootHash)).String(),
		"-c", catalogPath[1:],
	}
	if spec.hasBIOS() {
		// As a CD and as a disk. Some boot no disk without an active partition.
		args = append(args, "-b", elToritoPath[1:], "-no-emul-boot", "-boot-load-size", "4", "-boot-info-table", "--grub2-boot-info",
			"--grub2-mbr", mbrName, "--protective-msdos-label", "--mbr-force-bootable", "-eltorito-alt-boot")
	}
	// UEFI, likewise. El Torito counts sectors in 16 bits: for a larger image xorriso writes 0, "to the end".
	return append(args, "-e", espPath[1:], "-no-emul-boot", "-efi-boot-part", "--efi-boot-image", filesDir)
}
