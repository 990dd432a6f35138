package builder

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/imgctl/imgctl/builder/internal/container"
	"github.com/imgctl/imgctl/builder/internal/diskimage"
	"github.com/imgctl/imgctl/builder/internal/erofs"
	"github.com/imgctl/imgctl/builder/internal/formats"
	"github.com/imgctl/imgctl/builder/internal/gobuild"
	"github.com/imgctl/imgctl/builder/internal/hosttool"
	"github.com/imgctl/imgctl/builder/internal/initrd"
	"github.com/imgctl/imgctl/builder/internal/kmod"
	"github.com/imgctl/imgctl/builder/internal/recipe"
	"github.com/imgctl/imgctl/builder/internal/rootfs"
	"github.com/imgctl/imgctl/builder/internal/survey"
	"github.com/imgctl/imgctl/builder/internal/tree"
	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/internal/progress"
	"github.com/imgctl/imgctl/profiles"
)

// assembly is one build. Each stage fills in the fields that later ones read.
type assembly struct {
	*Builder
	profile    *profiles.Profile
	book       *recipe.Book
	lock       *profiles.Lock
	additions  additions
	firstbootd gobuild.Job
	lockDigest string
	// inputs is the key of all that decides the image's bytes.
	inputs string
	// staging takes the output, and is removed with all else that is in it.
	staging string

	rootPackages *tree.Tree
	indexer      kmod.Indexer
	maker        erofs.Maker
	media        hosttool.Root
	imported     []container.Image
	programs     []profiles.File
	compiled     recipe.Compiled
	root         rootfs.Root
	survey       *survey.Survey
	initrd       *initrd.Initrd
	disk         diskimage.Spec
	content      *diskimage.Content
	installer    formats.Installer
}

type stage struct {
	title string
	run   func(context.Context, *progress.Step) error
}

func (a *assembly) write(ctx context.Context, staging string, names []string) (manifest imagemeta.Manifest, err error) {
	a.staging = staging
	if err := a.gather(ctx); err != nil {
		return manifest, err
	}
	defer func() {
		if a.content != nil {
			_ = a.content.Close()
		}
	}()
	a.survey = survey.New(a.lock.Debian.Packages, a.store.ContentsPath)
	stages := []stage{
		{"Assemble the root", a.assembleRoot},
		{"Bake the container images", a.bakeContainers},
		{"Make the initrd", a.makeBootFiles},
		{"List what the image holds", a.surveyHost},
		{"Compress the root", a.compressRoot},
		{"Hash the root", a.compose},
	}
	if slices.ContainsFunc(names, imagemeta.HasInstaller) {
		stages = append(stages, stage{"Make the installer", a.makeInstaller})
	}
	if len(names) > 0 {
		stages = append(stages, stage{"Write " + strings.Join(names, ", "), func(ctx context.Context, step *progress.Step) (err error) {
			manifest.Files, err = formats.Write(ctx, formats.Input{Dir: staging, Image: a.disk.Image, Content: a.content, Installer: a.installer}, names, step)
			return err
		}})
	}
	for _, stage := range stages {
		if err := a.report.Run(stage.title, func(step *progress.Step) error { return stage.run(ctx, step) }); err != nil {
			return manifest, err
		}
	}
	manifest.APIVersion, manifest.Kind = imagemeta.APIVersion, imagemeta.KindManifest
	manifest.Image, manifest.RootHash, manifest.InstallerArgs = a.disk.Image, a.content.RootHash(), a.installer.Args
	return manifest, nil
}

// gather downloads and checks first, so that a fault of a mirror or of the kernel shows before the long compile.
func (a *assembly) gather(ctx context.Context) (err error) {
	if err := a.openBundle(ctx); err != nil {
		return err
	}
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
	if a.rootPackages, err = rootfs.Packages(a.book.Root, func(set string) (*tree.Tree, error) { return a.packages(ctx, set) }); err != nil {
		return err
	}
	if err := kmod.CheckConfig(a.rootPackages, a.book.Kernel); err != nil {
		return err
	}
	tools, err := a.install(ctx, a.lock, recipe.ToolsSet)
	if err != nil {
		return err
	}
	if a.media, err = a.install(ctx, a.lock, recipe.MediaSet); err != nil {
		return err
	}
	a.indexer, a.maker = kmod.Indexer{Cache: a.store.Cache, Tools: tools}, erofs.Maker{Tools: tools}
	if err := a.importAdditions(ctx); err != nil {
		return err
	}
	a.compiled, err = a.compile(ctx, a.book.Arch, a.lock, append([]gobuild.Job{a.firstbootd}, componentJobs(a.book, a.lock)...)...)
	return err
}

func (a *assembly) packages(ctx context.Context, set string) (*tree.Tree, error) {
	return a.store.Tree(ctx, a.lock.Debian.Packages, a.lock.Debian.Sets[set].Resolved)
}

func (a *assembly) assembleRoot(ctx context.Context, _ *progress.Step) (err error) {
	in := rootfs.Input{Recipe: a.book.Root, Profile: a.profile, Programs: a.programs, Packages: a.rootPackages, Compiled: a.compiled, Indexer: a.indexer}
	if in.Firmware, err = a.packages(ctx, recipe.FirmwareSet); err != nil {
		return err
	}
	if a.root, err = rootfs.Assemble(ctx, in); err != nil {
		return err
	}
	return a.root.Files.Merge(a.additions.files)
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
	baker := container.Baker{Cache: a.store.Cache, Maker: a.maker, Arch: a.book.Arch.Name}
	var images []container.Image
	for _, name := range slices.Sorted(maps.Keys(contents)) {
		spec := a.book.Containers[name]
		image, err := baker.Bake(ctx, name, spec, containerVersion(a.lock, spec), contents[name], step)
		if err != nil {
			return err
		}
		images = append(images, image)
		if err := a.survey.AddTree(contents[name], image.Repositories()...); err != nil {
			return err
		}
	}
	container.Tag(images)
	images = append(images, a.imported...)
	a.disk.Image = describe(a.book, a.profile, a.lock, a.additions, a.root.KernelRelease, images)
	a.disk.Image.Signer, a.disk.Image.Trusts = a.disk.Keys.Signer, a.disk.Keys.Trusts
	document, err := json.MarshalIndent(a.disk.Image, "", "  ")
	return errors.Join(err, container.Install(a.root.Files, images), a.root.Files.Add(imagemeta.ImagePath, tree.File(document, 0o644)))
}
