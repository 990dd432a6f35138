package builder

import (
	"context"
	"errors"
	"slices"

	"github.com/imgctl/imgctl/builder/internal/addon"
	"github.com/imgctl/imgctl/builder/internal/cache"
	"github.com/imgctl/imgctl/builder/internal/recipe"
	"github.com/imgctl/imgctl/builder/internal/survey"
	"github.com/imgctl/imgctl/builder/internal/tree"
	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/internal/progress"
	"github.com/imgctl/imgctl/profiles"
)

// surveyHost completes the survey, which has the container images' contents by now.
func (a *assembly) surveyHost(_ context.Context, _ *progress.Step) error {
	add := func(ingredient imagemeta.Ingredient) { a.survey.Add(ingredient, imagemeta.InHost) }
	add(imagemeta.Ingredient{Kind: imagemeta.Module, Name: imagemeta.ModulePath, Version: imagemeta.Release})
	// Boot code is read out of its packages, and so lies in no tree.
	for _, name := range a.lock.Debian.Sets[recipe.BootSet].Wanted {
		add(survey.Package(name, a.lock.Debian.Packages[name]))
	}
	for _, name := range a.book.Arch.BootCode {
		add(survey.Package(name, a.lock.Debian.Packages[a.book.Arch.HostPackage(name)]))
	}
	for _, image := range a.disk.Image.Containers {
		add(survey.Container(image))
	}
	download := func(path, address string) {
		add(imagemeta.Ingredient{Kind: imagemeta.Download, Name: path, Version: a.additions.downloads.Versions[address], SHA256: a.lock.Downloads[address].SHA256, From: address})
	}
	for _, binary := range a.additions.downloads.Binaries {
		download(binary.Path, binary.URL)
	}
	for _, address := range a.additions.downloads.Charts {
		download(addon.ChartPath(a.lock.Downloads[address].Chart), address)
	}
	for name, pin := range a.additions.releases {
		// Upstream's own programs may not say which version of their main module they are.
		if module := a.book.Releases[name].Module; module != "" {
			add(imagemeta.Ingredient{Kind: imagemeta.Module, Name: module, Version: pin.Version})
		}
		if from := a.book.Releases[name].At(pin.Version).Manifest; from != "" {
			add(imagemeta.Ingredient{Kind: imagemeta.Download, Name: addon.ManifestPath(name), Version: pin.Version, SHA256: pin.SHA256, From: from})
		}
	}
	for _, file := range a.profile.Files {
		if slices.ContainsFunc(a.programs, func(program profiles.File) bool { return program.Path == file.Path }) {
			continue
		}
		sum, err := cache.Digest(file.Source)
		if err != nil {
			return err
		}
		add(imagemeta.Ingredient{Kind: imagemeta.ProfileFile, Name: file.Path, SHA256: sum})
	}
	for path, sum := range a.additions.local {
		add(imagemeta.Ingredient{Kind: imagemeta.ProfileFile, Name: path, SHA256: sum})
	}
	var errs []error
	for _, files := range []*tree.Tree{a.root.Files, a.initrd.Files} {
		errs = append(errs, a.survey.AddTree(files, imagemeta.InHost))
	}
	a.disk.Ingredients = a.survey.Ingredients()
	return errors.Join(errs...)
}
