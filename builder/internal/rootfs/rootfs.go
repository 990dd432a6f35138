// Package rootfs turns the files of Debian packages into an image's root, doing the few things
// that their maintainer scripts would.
package rootfs

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/imgctl/imgctl/builder/internal/kmod"
	"github.com/imgctl/imgctl/builder/internal/recipe"
	"github.com/imgctl/imgctl/builder/internal/tree"
	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/internal/invalid"
	"github.com/imgctl/imgctl/internal/yamlfile"
	"github.com/imgctl/imgctl/profiles"
)

// Input is what a root is made from.
type Input struct {
	Recipe  recipe.Root
	Profile *profiles.Profile
	// Programs were downloaded, and are added as the profile's files are.
	Programs []profiles.File
	// Packages, which the function of that name returns, becomes the root.
	Packages *tree.Tree
	Firmware *tree.Tree
	Compiled recipe.Compiled
	Indexer  kmod.Indexer
}

// Root is a root filesystem without its container images, and the kernel that boots it.
type Root struct {
	Files         *tree.Tree
	Kernel        []byte
	KernelRelease string
	// Certificates is the bundle of Debian's trusted CAs.
	Certificates tree.Node
}

// Assemble makes the root.
func Assemble(ctx context.Context, in Input) (root Root, err error) {
	files := in.Packages
	root.Files = files
	if root.KernelRelease, err = kmod.Release(files); err != nil {
		return root, err
	}
	if root.Kernel, err = files.ReadFile("/boot/vmlinuz-" + root.KernelRelease); err != nil {
		return root, err
	}
	if root.Certificates, err = customize(files, in.Recipe, in.Compiled); err != nil {
		return root, err
	}
	for _, stage := range []func() error{
		func() error { return in.trimModules(ctx, root.KernelRelease) },
		in.addFirmware,
		in.addProfileFiles,
		func() error { return keepCertificates(files) },
		func() error { return addLinkerCache(files) },
	} {
		if err := stage(); err != nil {
			return root, err
		}
	}
	return root, nil
}

// customize applies a recipe to its packages, and returns their CA bundle.
func customize(files *tree.Tree, spec recipe.Root, compiled recipe.Compiled) (tree.Node, error) {
	certificates, err := certificateBundle(files)
	if err != nil {
		return certificates, err
	}
	files.Remove(files.Glob(spec.Exclude...)...)
	if err := errors.Join(spec.AddTo(files, compiled), files.Add(recipe.CertificatesPath, certificates)); err != nil {
		return certificates, err
	}
	return certificates, addUsers(files)
}

// keepCertificates copies the bundle, which may be the profile's own, to where /etc cannot hide it.
func keepCertificates(files *tree.Tree) error {
	bundle, _ := files.Stat(recipe.CertificatesPath)
	return files.Add(imagemeta.CABundlePath, bundle)
}

func certificateBundle(files *tree.Tree) (tree.Node, error) {
	var bundle strings.Builder
	for _, name := range files.Glob("/usr/share/ca-certificates/**/*.crt") {
		pem, err := files.ReadFile(name)
		if err != nil {
			return tree.Node{}, err
		}
		bundle.WriteString(strings.TrimSpace(string(pem)) + "\n")
	}
	return tree.Text(bundle.String()), nil
}

// trimModules indexes twice: first to learn what the modules that stay need, then without the rest.
func (in Input) trimModules(ctx context.Context, release string) error {
	all, err := in.Packages.Pick(kmod.Dir(release) + "/**")
	if err != nil {
		return err
	}
	if err := in.Indexer.Depmod(ctx, all, release); err != nil {
		return err
	}
	index, err := kmod.ReadIndex(all, release)
	if err != nil {
		return err
	}
	wanted := slices.Concat(in.Recipe.Modules, in.Profile.Kernel.Modules)
	needed := slices.Concat(wanted, in.Recipe.SpareModules)
	for _, name := range needed {
		if !index.Has(name) {
			return invalid.Errorf("kernel.modules: Linux %s has no module %s: check its spelling, or remove it", release, name)
		}
	}
	keep := index.Closure(append(index.Select(func(file string) bool { return !tree.Matches(file, in.Recipe.DropModules) }), needed...))
	in.Packages.Remove(slices.DeleteFunc(all.Glob("/**/*.ko{,.*}"), func(name string) bool { return keep[name] })...)
	if len(wanted) > 0 {
		if err := in.Packages.Add("/usr/lib/modules-load.d/profile.conf", tree.Text(strings.Join(wanted, "\n")+"\n")); err != nil {
			return err
		}
	}
	return in.Indexer.Depmod(ctx, in.Packages, release)
}

func (in Input) addFirmware() error {
	patterns := make([]string, len(in.Recipe.Firmware))
	for i, pattern := range in.Recipe.Firmware {
		patterns[i] = recipe.FirmwareDir + pattern
	}
	// The licences of non-free firmware ask that they go along with it.
	allowed, err := in.Firmware.Pick(append(patterns, "/usr/share/doc/*/copyright")...)
	if err != nil {
		return fmt.Errorf("firmware: %w", err)
	}
	if size := allowed.Size(); size > in.Recipe.FirmwareLimit {
		return fmt.Errorf("the allowed firmware has grown to %d MiB, over its limit of %d MiB", size>>20, in.Recipe.FirmwareLimit>>20)
	}
	return in.Packages.Merge(allowed)
}

func (in Input) addProfileFiles() error {
	for _, file := range slices.Concat(in.Profile.Files, in.Programs) {
		node, err := tree.HostFile(file.Source, int64(yamlfile.ModeOf(file.Mode)))
		if err != nil {
			return err
		}
		dir, err := in.Packages.Resolve(path.Dir(file.Path))
		if err == nil && tree.Matches(dir, []string{"/{var,run,proc,sys,dev,tmp}/**"}) {
			err = fmt.Errorf("%s leads to %s, which is hidden once the machine has booted", file.Path, dir)
		}
		if err == nil {
			err = in.Packages.Add(file.Path, node)
		}
		if err != nil {
			return invalid.Errorf("files: %w: choose another path", err)
		}
	}
	return nil
}
