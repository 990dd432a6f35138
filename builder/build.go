package builder

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/imgctl/imgctl/builder/internal/cache"
	"github.com/imgctl/imgctl/builder/internal/formats"
	"github.com/imgctl/imgctl/builder/internal/gobuild"
	"github.com/imgctl/imgctl/builder/internal/locking"
	"github.com/imgctl/imgctl/builder/internal/output"
	"github.com/imgctl/imgctl/builder/internal/pxe"
	"github.com/imgctl/imgctl/builder/internal/signing"
	"github.com/imgctl/imgctl/builder/internal/tree"
	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/internal/invalid"
	"github.com/imgctl/imgctl/profiles"
)

// DefaultFormat is built when a Request names none.
const DefaultFormat = "qcow2"

// Formats lists what a Request may name.
func Formats() []string { return formats.Names() }

// ImportCommands returns the shell commands that import one format of the build in dir into its
// cloud. It returns nothing for a format that is not a cloud's.
func ImportCommands(manifest imagemeta.Manifest, dir, format string) string {
	return formats.ImportCommands(manifest, dir, format)
}

// Request says what to build.
type Request struct {
	Profile *profiles.Profile
	Formats []string
	// Arch is amd64, which is the default, or arm64.
	Arch string
	// Dir receives the images, manifest.json and SHA256SUMS.
	Dir string
	// Source is the Go module that holds cmd/firstbootd.
	Source fs.FS
	// Keys is a folder from MakeKeys, to sign for Secure Boot with.
	Keys string
	// SignCommand, for sh, takes the place of the folder's db.key. It reads a SHA-256 digest, and writes
	// its RSA PKCS #1 v1.5 signature.
	SignCommand string
}

// Build writes the images and returns their manifest. It leaves those alone that are there already.
func (b *Builder) Build(ctx context.Context, request Request) (manifest imagemeta.Manifest, err error) {
	err = b.withCache(ctx, func() (err error) {
		manifest, err = b.build(ctx, request)
		return err
	})
	return manifest, err
}

func (b *Builder) build(ctx context.Context, request Request) (none imagemeta.Manifest, err error) {
	request.Profile = forArch(request.Profile, request.Arch)
	wanted, err := request.checkedFormats()
	if err != nil {
		return none, err
	}
	run := assembly{Builder: b, profile: request.Profile}
	if run.disk.Keys, err = signing.Load(ctx, request.Keys, request.SignCommand); err != nil {
		return none, err
	}
	if run.book, run.lock, err = lockedRecipes(request.Profile); err != nil {
		return none, err
	}
	run.disk.KernelArgs = slices.Concat(run.book.Root.KernelArgs, run.profile.Kernel.Args)
	if err := run.disk.CheckKernelArgs(); err != nil {
		return none, err
	}
	if err := locking.CheckUpstream(run.book, run.profile, run.lock); err != nil {
		return none, err
	}
	if run.additions, err = readAdditions(run.book, run.profile, run.lock); err != nil {
		return none, err
	}
	if run.firstbootd, err = gobuild.SourceJob("firstbootd", request.Source); err != nil {
		return none, err
	}
	if run.lockDigest, err = digestOfLock(run.profile); err != nil {
		return none, err
	}
	if run.inputs, err = run.inputsKey(); err != nil {
		return none, err
	}
	folder, err := output.Open(ctx, request.Dir, b.store.Cache, b.report.Note)
	if err != nil {
		return none, err
	}
	defer folder.Close()
	if manifest, ok := folder.Current(run.inputs, wanted); ok {
		b.report.Note("The image is up to date")
		return manifest, nil
	}
	return folder.Publish(run.inputs, func(staging string) (imagemeta.Manifest, error) {
		return run.write(ctx, staging, folder.Lacking(run.inputs, wanted))
	}, run.documents)
}

func (r Request) checkedFormats() ([]string, error) {
	for _, format := range r.Formats {
		if !slices.Contains(Formats(), format) {
			return nil, invalid.Errorf("there is no format %q: choose from %s", format, strings.Join(Formats(), ", "))
		}
		if !formats.Fits(format, r.Profile.Arch) {
			return nil, invalid.Errorf("the format %s is only for amd64: choose another, such as raw", format)
		}
	}
	if slices.Contains(r.Formats, imagemeta.FormatPXE) {
		if err := pxe.CheckArgs(r.Profile.Kernel.Args); err != nil {
			return nil, invalid.Mark(err)
		}
	}
	if len(r.Formats) == 0 {
		return []string{DefaultFormat}, nil
	}
	return slices.Compact(slices.Sorted(slices.Values(r.Formats))), nil
}

// inputsKey covers all that decides the image's bytes. The running program stands for the
// builder's code and its recipes.
func (a *assembly) inputsKey() (string, error) {
	sources := map[string]string{"/imgctl": "/proc/self/exe"}
	for _, file := range a.profile.Files {
		sources["/files"+file.Path] = file.Source
	}
	files := tree.New()
	for name, source := range sources {
		node, err := tree.HostFile(source, 0)
		if err == nil {
			err = files.Add(name, node)
		}
		if err != nil {
			return "", err
		}
	}
	contents, _, err := files.Digest()
	if err != nil {
		return "", err
	}
	added, err := a.additions.key()
	if err != nil {
		return "", err
	}
	profile, profileErr := json.Marshal(a.profile)
	keys, keysErr := json.Marshal(a.disk.Keys)
	return cache.Key(contents, added, string(profile), string(keys), a.lockDigest, a.firstbootd.Key(a.lock.Go, "")), errors.Join(profileErr, keysErr)
}
