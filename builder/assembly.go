package builder

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/imgctl/imgctl/builder/internal/container"
	"github.com/imgctl/imgctl/builder/internal/diskimage"
	"github.com/imgctl/imgctl/builder/internal/erofs"
	"github.com/imgctl/imgctl/builder/internal/gobuild"
	"github.com/imgctl/imgctl/builder/internal/initrd"
	"github.com/imgctl/imgctl/builder/internal/kmod"
	"github.com/imgctl/imgctl/builder/internal/recipe"
	"github.com/imgctl/imgctl/builder/internal/rootfs"
	"github.com/imgctl/imgctl/builder/internal/tree"
	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/internal/progress"
	"github.com/imgctl/imgctl/profiles"
)

const bootLoaderDir = "/usr/lib/systemd/boot/efi/"

// assembly is one build. Each stage fills in the fields that later ones read.
type assembly struct {
	*Builder
	profile    *profiles.Profile
	book       *recipe.Book
	lock       *profiles.Lock
	firstbootd gobuild.Job

	indexer  kmod.Indexer
	maker    erofs.Maker
	compiled recipe.Compiled
	root     rootfs.Root
	disk     diskimage.Spec
}

func (a *assembly) write(ctx context.Context, staging string, formats []string) (manifest imagemeta.Manifest, err error) {
	if err := a.gather(ctx); err != nil {
		return manifest, err
	}
	a.disk.Root = filepath.Join(staging, "root.erofs")
	var targets []diskimage.Target
	for _, format := range formats {
		targets = append(targets, diskimage.Target{Format: format, Path: filepath.Join(staging, a.profile.Name+"-"+recipe.Arch+"."+format)})
	}
	var result diskimage.Result
	for _, stage := range []struct {
		title string
		run   func(context.Context, *progress.Step) error
	}{
		{"Assemble the root", a.assembleRoot},
		{"Bake the container images", a.bakeContainers},
		{"Make the initrd", a.makeBootFiles},
		{"Compress the root", func(ctx context.Context, step *progress.Step) error {
			step.Expect(a.root.Files.Size())
			return a.maker.Make(ctx, a.root.Files, a.disk.Root, step)
		}},
		{"Write the disk", func(ctx context.Context, step *progress.Step) (err error) {
			result, err = diskimage.Write(ctx, a.disk, targets, step.Set)
			return err
		}},
	} {
		if err := a.report.Run(stage.title, func(step *progress.Step) error { return stage.run(ctx, step) }); err != nil {
			return manifest, err
		}
	}
	return imagemeta.Manifest{
		APIVersion: imagemeta.APIVersion, Kind: imagemeta.KindManifest, Image: a.disk.Image, RootHash: result.RootHash, Files: result.Files,
	}, nil
}

// gather gets the packages first, so that a fault of the mirror's shows before the long compile.
func (a *assembly) gather(ctx context.Context) (err error) {
	var names []string
	for name := range a.book.Packages.Sets {
		if name != recipe.VMSet {
			names = append(names, a.lock.Debian.Sets[name].Resolved...)
		}
	}
	slices.Sort(names)
	if err := a.store.Fetch(ctx, a.lock.Debian.Packages, slices.Compact(names), a.report); err != nil {
		return err
	}
	tools, err := a.install(ctx, a.lock, recipe.ToolsSet)
	if err != nil {
		return err
	}
	a.indexer, a.maker = kmod.Indexer{Cache: a.store.Cache, Tools: tools}, erofs.Maker{Tools: tools}
	jobs := []gobuild.Job{a.firstbootd}
	for _, name := range slices.Sorted(maps.Keys(a.book.Sources.Components)) {
		jobs = append(jobs, gobuild.ComponentJob(name, a.book.Sources.Components[name], a.lock.Components[name]))
	}
	a.compiled, err = a.compile(ctx, a.lock, jobs...)
	return err
}

func (a *assembly) packages(ctx context.Context, set string) (*tree.Tree, error) {
	return a.store.Tree(ctx, a.lock.Debian.Packages, a.lock.Debian.Sets[set].Resolved)
}

func (a *assembly) assembleRoot(ctx context.Context, _ *progress.Step) (err error) {
	in := rootfs.Input{Recipe: a.book.Root, Profile: a.profile, Compiled: a.compiled, Indexer: a.indexer}
	if in.Packages, err = a.packages(ctx, recipe.RootSet); err != nil {
		return err
	}
	if in.Firmware, err = a.packages(ctx, recipe.FirmwareSet); err != nil {
		return err
	}
	a.root, err = rootfs.Assemble(ctx, in)
	return err
}

func (a *assembly) bakeContainers(ctx context.Context, step *progress.Step) error {
	parts := container.Parts{
		Compiled: a.compiled, Certificates: a.root.Certificates,
		Packages: func(set string) (*tree.Tree, error) { return a.packages(ctx, set) },
	}
	contents := map[string]*tree.Tree{}
	for name, spec := range a.book.Containers {
		files, err := container.Files(spec, parts)
		if err != nil {
			return fmt.Errorf("container image %s: %w", name, err)
		}
		contents[name] = files
		step.Expect(files.Size())
	}
	baker := container.Baker{Cache: a.store.Cache, Maker: a.maker}
	var images []container.Image
	for _, name := range slices.Sorted(maps.Keys(contents)) {
		spec := a.book.Containers[name]
		image, err := baker.Bake(ctx, name, spec, containerVersion(a.lock, spec), contents[name], step)
		if err != nil {
			return err
		}
		images = append(images, image)
	}
	container.Tag(images)
	a.disk.Image = describe(a.book, a.profile, a.lock, a.root.KernelRelease, images)
	document, err := json.MarshalIndent(a.disk.Image, "", "  ")
	return errors.Join(err, container.Install(a.root.Files, images), a.root.Files.Add(imagemeta.ImagePath, tree.File(document, 0o644)))
}

func (a *assembly) makeBootFiles(ctx context.Context, _ *progress.Step) error {
	boot, err := a.packages(ctx, recipe.BootSet)
	if err != nil {
		return err
	}
	a.disk.Kernel, a.disk.KernelRelease = a.root.Kernel, a.root.KernelRelease
	a.disk.KernelArgs = slices.Concat(a.book.Root.KernelArgs, a.profile.Kernel.Args)
	var errs [4]error
	a.disk.Stub, errs[0] = boot.ReadFile(bootLoaderDir + "linuxx64.efi.stub")
	a.disk.Loader, errs[1] = boot.ReadFile(bootLoaderDir + "systemd-bootx64.efi")
	a.disk.OSRelease, errs[2] = a.root.Files.ReadFile("/usr/lib/os-release")
	a.disk.Initrd, errs[3] = initrd.Build(ctx, initrd.Input{
		Recipe: a.book.Initrd, Root: a.root.Files, KernelRelease: a.root.KernelRelease,
		Boot: boot, Compiled: a.compiled, Indexer: a.indexer, SlotSize: a.profile.SlotSize,
	})
	return errors.Join(errs[:]...)
}
