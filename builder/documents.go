package builder

import (
	"encoding/json"
	"errors"
	"maps"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/opencontainers/go-digest"

	"github.com/imgctl/imgctl/builder/internal/output"
	"github.com/imgctl/imgctl/builder/internal/sbom"
	"github.com/imgctl/imgctl/builder/internal/survey"
	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/profiles"
)

var debianRelease = regexp.MustCompile(`(?m)^VERSION_ID="?(\d+)`)

// documents returns the SBOMs and the enrolment files, and the provenance of those and of the folder's images.
func (a *assembly) documents(manifest imagemeta.Manifest) ([]output.Document, error) {
	bill := sbom.Bill{Image: manifest.Image, RootHash: manifest.RootHash, Ingredients: a.disk.Ingredients}
	if match := debianRelease.FindSubmatch(a.disk.OSRelease); match != nil {
		bill.Debian = string(match[1])
	}
	stem := manifest.Image.Stem()
	cyclone, cycloneErr := bill.CycloneDX()
	spdx, spdxErr := bill.SPDX()
	documents := []output.Document{
		{Name: stem + ".cdx.json", Format: imagemeta.FormatCycloneDX, Data: cyclone},
		{Name: stem + ".spdx.json", Format: imagemeta.FormatSPDX, Data: spdx},
	}
	for _, name := range slices.Sorted(maps.Keys(a.disk.Keys.Enrolment)) {
		documents = append(documents, output.Document{Name: stem + "." + name, Format: imagemeta.FormatEnrolment, Data: a.disk.Keys.Enrolment[name]})
	}
	subjects := slices.Clone(manifest.Files)
	for _, document := range documents {
		subjects = append(subjects, document.File())
	}
	build, buildErr := a.given()
	provenance, provenanceErr := bill.Provenance(build, subjects)
	documents = append(documents, output.Document{Name: stem + ".intoto.json", Format: imagemeta.FormatProvenance, Data: provenance})
	return documents, errors.Join(cycloneErr, spdxErr, buildErr, provenanceErr)
}

func (a *assembly) given() (build sbom.Build, err error) {
	build.Lock, build.Inputs = a.lockDigest, survey.OfLock(a.lock)
	for _, image := range a.additions.saved {
		for _, ref := range image.References {
			build.Inputs = append(build.Inputs, survey.Container(a.disk.Image.Containers[ref]))
		}
	}
	for _, ingredient := range a.disk.Ingredients {
		if ingredient.Kind == imagemeta.ProfileFile {
			build.Inputs = append(build.Inputs, ingredient)
		}
	}
	build.Profile, err = withoutHostPaths(*a.profile)
	return build, err
}

// digestOfLock is that of the lock's file. Of the shared lock, it covers what the build uses.
func digestOfLock(profile *profiles.Profile) (string, error) {
	lock, err := profile.ReadLock()
	if err != nil {
		return "", err
	}
	if len(lock.ChosenArches()) == 0 {
		lock = lock.For(profile.Arch)
	}
	return digest.FromBytes(lock.Marshal()).Encoded(), nil
}

// withoutHostPaths prints a profile with only the names of its files, so that their folder changes no
// output. A chart's values are left to the digest of their file.
func withoutHostPaths(p profiles.Profile) (json.RawMessage, error) {
	p.Files = slices.Clone(p.Files)
	for i := range p.Files {
		p.Files[i].Source = filepath.Base(p.Files[i].Source)
	}
	for _, paths := range []*[]string{&p.ImageFiles, &p.Charts, &p.CustomCNI.Manifests} {
		*paths = slices.Clone(*paths)
		for i, path := range *paths {
			(*paths)[i] = filepath.Base(path)
		}
	}
	if p.Butane, p.Description, p.CustomCNI.Values = nil, "", nil; p.CustomCNI.Chart != "" {
		p.CustomCNI.Chart = filepath.Base(p.CustomCNI.Chart)
	}
	return p.JSON()
}
