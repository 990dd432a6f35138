package sbom

import (
	"bytes"
	"strconv"

	cdx "github.com/CycloneDX/cyclonedx-go"

	"github.com/imgctl/imgctl/internal/imagemeta"
)

var cycloneTypes = map[string]cdx.ComponentType{
	imagemeta.Package: cdx.ComponentTypeLibrary, imagemeta.Module: cdx.ComponentTypeLibrary,
	imagemeta.ContainerImage: cdx.ComponentTypeContainer,
	imagemeta.Download:       cdx.ComponentTypeApplication, imagemeta.ProfileFile: cdx.ComponentTypeFile,
}

// CycloneDX returns the bill as JSON of version 1.6.
func (b Bill) CycloneDX() ([]byte, error) {
	const imageRef, systemRef = "image", "debian"
	ref := func(i int) string { return b.Ingredients[i].Kind + "-" + strconv.Itoa(i) }
	dependency := func(owner, place string, refs ...string) cdx.Dependency {
		for _, i := range b.holds(place) {
			refs = append(refs, ref(i))
		}
		return cdx.Dependency{Ref: owner, Dependencies: &refs}
	}
	components := []cdx.Component{{BOMRef: systemRef, Type: cdx.ComponentTypeOS, Name: "debian", Version: b.Debian}}
	dependencies := []cdx.Dependency{dependency(imageRef, imagemeta.InHost, systemRef)}
	for i, ingredient := range b.Ingredients {
		component := cdx.Component{
			BOMRef: ref(i), Type: cycloneTypes[ingredient.Kind], Name: ingredient.Name, Version: ingredient.Version, PackageURL: b.purl(ingredient),
		}
		if ingredient.SHA256 != "" {
			component.Hashes = &[]cdx.Hash{{Algorithm: cdx.HashAlgoSHA256, Value: ingredient.SHA256}}
		}
		components = append(components, component)
		// An image without an entry has unknown contents.
		if ingredient.Kind == imagemeta.ContainerImage && len(b.holds(ingredient.Name)) > 0 {
			dependencies = append(dependencies, dependency(ref(i), ingredient.Name))
		}
	}
	bom := cdx.NewBOM()
	bom.SerialNumber, bom.Components, bom.Dependencies = b.serial().URN(), &components, &dependencies
	bom.Metadata = &cdx.Metadata{
		Timestamp: b.created(),
		Tools:     &cdx.ToolsChoice{Components: &[]cdx.Component{{Type: cdx.ComponentTypeApplication, Name: toolName, Version: imagemeta.Release}}},
		Component: &cdx.Component{BOMRef: imageRef, Type: cdx.ComponentTypePlatform, Name: b.Image.Stem(), Version: b.RootHash},
	}
	var out bytes.Buffer
	err := cdx.NewBOMEncoder(&out, cdx.BOMFileFormatJSON).SetPretty(true).SetEscapeHTML(false).EncodeVersion(bom, cdx.SpecVersion1_6)
	return out.Bytes(), err
}
