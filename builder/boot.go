package builder

import (
	"context"
	"errors"
	"slices"

	"github.com/imgctl/imgctl/builder/internal/formats"
	"github.com/imgctl/imgctl/builder/internal/grub"
	"github.com/imgctl/imgctl/builder/internal/initrd"
	"github.com/imgctl/imgctl/builder/internal/recipe"
	"github.com/imgctl/imgctl/internal/progress"
)

const bootLoaderDir = "/usr/lib/systemd/boot/efi/"

func (a *assembly) grub() grub.Maker { return grub.Maker{Cache: a.store.Cache, Tools: a.media} }

func (a *assembly) makeBootFiles(ctx context.Context, _ *progress.Step) error {
	boot, err := a.packages(ctx, recipe.BootSet)
	if err != nil {
		return err
	}
	a.initrd, err = initrd.Build(ctx, initrd.Input{
		Recipe: a.book.Initrd, Arch: a.book.Arch, Root: a.root.Files, KernelRelease: a.root.KernelRelease,
		Boot: boot, Compiled: a.compiled, Indexer: a.indexer, SlotSize: a.profile.SlotSize,
	})
	if err != nil {
		return err
	}
	a.disk.Kernel, a.disk.KernelRelease, a.disk.Initrd = a.root.Kernel, a.root.KernelRelease, a.initrd.Data
	var errs [4]error
	a.disk.Stub, errs[0] = boot.ReadFile(bootLoaderDir + "linux" + a.book.Arch.EFI + ".efi.stub")
	a.disk.Loader, errs[1] = boot.ReadFile(bootLoaderDir + "systemd-boot" + a.book.Arch.EFI + ".efi")
	a.disk.OSRelease, errs[2] = a.root.Files.ReadFile("/usr/lib/os-release")
	// systemd-boot sorts by version before name. With one version for all, the generation decides,
	// even between releases of Debian.
	a.disk.OSRelease = slices.Concat(a.disk.OSRelease, []byte("IMAGE_VERSION=1\n"))
	if a.book.Arch.HasBIOS() {
		a.disk.BIOS, errs[3] = a.grub().Disk(ctx)
	}
	return errors.Join(errs[:]...)
}

// makeInstaller follows the hashing of the root, because the installer names the image that it writes.
func (a *assembly) makeInstaller(ctx context.Context, _ *progress.Step) error {
	pin := a.content.Pin()
	pin.RootName = formats.RootName(a.disk.Image)
	ramdisk, err := a.initrd.ForInstaller(ctx, a.store.Cache, a.book.Installer, pin)
	if err != nil {
		return err
	}
	a.installer, err = formats.NewInstaller(a.disk, ramdisk, slices.Concat(a.book.Installer.KernelArgs, a.profile.Kernel.Args), a.grub())
	return err
}
