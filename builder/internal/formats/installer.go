package formats

import (
	"bytes"
	"context"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/imgctl/imgctl/builder/internal/diskimage"
	"github.com/imgctl/imgctl/builder/internal/grub"
	"github.com/imgctl/imgctl/builder/internal/iso"
	"github.com/imgctl/imgctl/builder/internal/pxe"
	"github.com/imgctl/imgctl/internal/imagemeta"
)

// Installer is what an ISO and a network boot run.
type Installer struct {
	// Args are its kernel arguments.
	Args []string

	kernel, initrd, uki []byte
	hasBIOS             bool
	// grub's tools hold xorriso and iPXE too.
	grub grub.Maker
}

// NewInstaller joins a disk's kernel with the installer's initrd and kernel arguments.
func NewInstaller(spec diskimage.Spec, initrd []byte, args []string, maker grub.Maker) (Installer, error) {
	image, err := spec.UKI(strings.Join(args, " "), initrd)
	return Installer{Args: args, kernel: spec.Kernel, initrd: initrd, uki: image, hasBIOS: len(spec.BIOS.Core) > 0, grub: maker}, err
}

// RootName is the root file's name among the network boot files.
func RootName(image imagemeta.Image) string { return fileName(image, ".root") }

func writeISO(ctx context.Context, j *job) (err error) {
	var cd grub.CD
	if j.Installer.hasBIOS {
		if cd, err = j.Installer.grub.CD(ctx); err != nil {
			return err
		}
	}
	root, _ := j.Content.RootFile()
	spec := iso.Spec{Pin: j.Content.Pin(), Image: j.Image, RootFile: root, UKI: j.Installer.uki, CommandLine: strings.Join(j.Installer.Args, " "), BIOS: cd}
	return j.create(ctx, fileName(j.Image, ".iso"), "", func(f *os.File, digest io.Writer) error {
		if err := (iso.Maker{Tools: j.Installer.grub.Tools}).Write(ctx, f.Name(), spec); err != nil {
			return err
		}
		_, err := io.Copy(digest, f)
		return err
	})
}

func writePXE(ctx context.Context, j *job) error {
	kernel, initrd := fileName(j.Image, ".vmlinuz"), fileName(j.Image, ".initrd")
	script, err := pxe.Script(kernel, initrd, j.Installer.Args)
	if err != nil {
		return err
	}
	root, _ := j.Content.RootFile()
	type bootFile struct {
		part, name string
		contents   io.Reader
	}
	files := []bootFile{
		{imagemeta.PartUKI, fileName(j.Image, ".efi"), bytes.NewReader(j.Installer.uki)},
		{imagemeta.PartKernel, kernel, bytes.NewReader(j.Installer.kernel)},
		{imagemeta.PartInitrd, initrd, bytes.NewReader(j.Installer.initrd)},
		{imagemeta.PartRoot, RootName(j.Image), root},
		{imagemeta.PartScript, fileName(j.Image, ".ipxe"), bytes.NewReader(script)},
	}
	loaders := pxe.Loaders[j.Image.Arch]
	for _, part := range slices.Sorted(maps.Keys(loaders)) {
		loader, err := os.ReadFile(filepath.Join(j.Installer.grub.Tools.Dir, pxe.LoaderDir, loaders[part]))
		if err != nil {
			return err
		}
		files = append(files, bootFile{part, loaders[part], bytes.NewReader(loader)})
	}
	for _, file := range files {
		err := j.create(ctx, file.name, file.part, func(f *os.File, digest io.Writer) error {
			_, err := io.Copy(io.MultiWriter(f, digest), file.contents)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
