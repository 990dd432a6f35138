package survey

import (
	"strings"

	"github.com/distribution/reference"

	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/profiles"
)

// Container describes a container image.
func Container(image imagemeta.Container) imagemeta.Ingredient {
	return imagemeta.Ingredient{Kind: imagemeta.ContainerImage, Name: image.Repository, Version: image.Tag, SHA256: strings.TrimPrefix(image.Digest, "sha256:")}
}

// OfLock lists all that a lock pins, build tools included.
func OfLock(lock *profiles.Lock) []imagemeta.Ingredient {
	var s Survey
	for name, pin := range lock.Debian.Packages {
		s.Add(Package(name, pin))
	}
	if lock.Go.Version != "" {
		s.Add(imagemeta.Ingredient{Kind: imagemeta.Module, Name: StandardLibrary, Version: strings.TrimPrefix(lock.Go.Version, "go")})
	}
	for _, component := range lock.Components {
		for _, line := range component.GoSum {
			// Of the other modules only go.mod is read.
			if fields := strings.Fields(line); len(fields) == 3 && !strings.HasSuffix(fields[1], "/go.mod") {
				s.Add(imagemeta.Ingredient{Kind: imagemeta.Module, Name: fields[0], Version: fields[1]})
			}
		}
	}
	for arch, target := range lock.Arches {
		for _, ingredient := range OfLock(&profiles.Lock{Debian: target.Debian, Images: target.Images, Downloads: target.Downloads}) {
			ingredient.Name += " for " + arch
			s.Add(ingredient)
		}
	}
	for ref, pin := range lock.Images {
		image := imagemeta.Container{Repository: ref, Digest: pin}
		if named, err := reference.ParseNamed(ref); err == nil {
			image.Repository = named.Name()
			if tagged, ok := named.(reference.Tagged); ok {
				image.Tag = tagged.Tag()
			}
		}
		s.Add(Container(image))
	}
	for address, pin := range lock.Downloads {
		s.Add(imagemeta.Ingredient{Kind: imagemeta.Download, Name: address, SHA256: pin.SHA256, From: address})
	}
	for name, pin := range lock.Releases {
		if pin.SHA256 != "" {
			s.Add(imagemeta.Ingredient{Kind: imagemeta.Download, Name: name + "'s manifest", Version: pin.Version, SHA256: pin.SHA256})
		}
	}
	return s.Ingredients()
}
