// Package diskimage puts a root filesystem and what boots it together, as a disk or a root file, and
// reads a disk back. docs/image-format.md describes the result.
package diskimage

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"
	"unicode"

	"github.com/imgctl/imgctl/builder/internal/grub"
	"github.com/imgctl/imgctl/builder/internal/signing"
	"github.com/imgctl/imgctl/internal/disk"
	"github.com/imgctl/imgctl/internal/disk/bootdisk"
	"github.com/imgctl/imgctl/internal/disk/grubcfg"
	"github.com/imgctl/imgctl/internal/disk/uki"
	"github.com/imgctl/imgctl/internal/disk/verity"
	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/internal/invalid"
)

// Spec is everything that decides a disk's bytes.
type Spec struct {
	// Root is the path of the EROFS root filesystem.
	Root           string
	Kernel, Initrd []byte
	// Stub and Loader are systemd's EFI stub and systemd-boot.
	Stub, Loader []byte
	// BIOS may be empty, for an image that boots only under UEFI.
	BIOS          grub.Disk
	OSRelease     []byte
	KernelRelease string
	// KernelArgs follow roothash= on the command line.
	KernelArgs []string
	// Image gives the architecture and the slot size too.
	Image       imagemeta.Image
	Ingredients []imagemeta.Ingredient
	// Keys sign the boot loader and each UKI.
	Keys signing.Keys
}

// maxCommandLine is COMMAND_LINE_SIZE on amd64 and arm64, less the NUL. Linux drops what is beyond it.
const maxCommandLine = 2047

const rootHashArg = bootdisk.RootHashArg

func (s Spec) commandLine(root verity.Digest) string {
	return strings.Join(append([]string{rootHashArg + root.String()}, s.KernelArgs...), " ")
}

func (s Spec) check(rootSize int64) error {
	slot := s.Image.SlotSize
	switch {
	case disk.RootType(s.Image.Arch) == "":
		return invalid.Errorf("no disk layout for architecture %q: use amd64 or arm64", s.Image.Arch)
	case slot <= 0 || slot%disk.MiB != 0:
		return invalid.Errorf("slotSize is %d bytes: make it a whole number of MiB", slot)
	case rootSize > slot:
		return invalid.Errorf("the root filesystem takes %d MiB and a slot holds %d MiB: bake less, or set 'slotSize: %dGiB' "+
			"or more in the profile (machines installed with smaller slots cannot take the image)",
			(rootSize+disk.MiB-1)/disk.MiB, slot/disk.MiB, (rootSize+disk.GiB-1)/disk.GiB)
	}
	if err := s.checkArch("EFI stub", s.Stub); err != nil {
		return err
	}
	if err := s.checkArch("boot loader", s.Loader); err != nil {
		return err
	}
	return s.CheckKernelArgs()
}

func (s Spec) checkArch(name string, program []byte) error {
	arch, err := uki.Arch(program)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if arch != s.Image.Arch {
		return fmt.Errorf("the %s is for %s and the image for %s", name, arch, s.Image.Arch)
	}
	return nil
}

// CheckKernelArgs needs nothing else of the Spec, and so can run before the slow work.
func (s Spec) CheckKernelArgs() error {
	for _, arg := range s.KernelArgs {
		if strings.ContainsFunc(arg, unicode.IsControl) {
			return invalid.Errorf("kernel argument %q has a control character: remove it from kernel.args", arg)
		}
		if strings.Contains(" "+arg, " "+rootHashArg) {
			return invalid.Errorf("kernel argument %q would replace the image's own root hash: remove it from kernel.args", arg)
		}
	}
	if n := len(s.commandLine(verity.Digest{})); n > maxCommandLine {
		return invalid.Errorf("the kernel command line has %d bytes and Linux reads %d: shorten kernel.args", n, maxCommandLine)
	}
	return nil
}

// salt hashes all that is not in the root, so that the root hash names the whole image. Otherwise
// two images that differ only in a kernel argument would give both slots the same partition UUIDs.
func (s Spec) salt() (verity.Digest, error) {
	document, err := json.Marshal(s.Image)
	if err != nil {
		return verity.Digest{}, err
	}
	h := sha256.New()
	for _, part := range [][]byte{
		s.Kernel, s.Initrd, s.Stub, s.Loader, s.OSRelease,
		[]byte(s.KernelRelease), []byte(strings.Join(s.KernelArgs, " ")), document,
		s.BIOS.BootSector, s.BIOS.Core, []byte(grubcfg.Main),
	} {
		sum := sha256.Sum256(part)
		h.Write(sum[:])
	}
	for _, section := range bootdisk.EnrolmentSections(s.Keys.Enrolment) {
		h.Write(section.Data)
	}
	return verity.Digest(h.Sum(nil)), nil
}
