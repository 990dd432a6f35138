package sbom

import (
	"strconv"

	"github.com/spdx/tools-golang/spdx/v2/common"
	spdx "github.com/spdx/tools-golang/spdx/v2/v2_3"

	"github.com/imgctl/imgctl/internal/imagemeta"
)

const noAssertion = "NOASSERTION"

var spdxPurposes = map[string]string{
	imagemeta.Package: "LIBRARY", imagemeta.Module: "LIBRARY", imagemeta.ContainerImage: "CONTAINER",
	imagemeta.Download: "APPLICATION", imagemeta.ProfileFile: "FILE",
}

// SPDX returns the bill as JSON of version 2.3.
func (b Bill) SPDX() ([]byte, error) {
	const documentID, imageID = "DOCUMENT", "image"
	document := spdx.Document{
		SPDXVersion: spdx.Version, DataLicense: spdx.DataLicense, SPDXIdentifier: documentID,
		DocumentName: b.Image.Stem(), DocumentNamespace: home + "/spdx/" + b.Image.Stem() + "-" + b.serial().String(),
		CreationInfo: &spdx.CreationInfo{Created: b.created(), Creators: []common.Creator{{CreatorType: "Tool", Creator: toolName + "-" + imagemeta.Release}}},
		Packages: []*spdx.Package{{
			PackageSPDXIdentifier: imageID, PackageName: b.Image.Stem(), PackageVersion: b.RootHash, PackageDownloadLocation: noAssertion,
		}},
	}
	id := func(i int) string { return b.Ingredients[i].Kind + "-" + strconv.Itoa(i) }
	relate := func(owner, how, other string) {
		document.Relationships = append(document.Relationships,
			&spdx.Relationship{RefA: common.MakeDocElementID("", owner), Relationship: how, RefB: common.MakeDocElementID("", other)})
	}
	contain := func(owner, place string) {
		for _, i := range b.holds(place) {
			relate(owner, common.TypeRelationshipContains, id(i))
		}
	}
	relate(documentID, common.TypeRelationshipDescribe, imageID)
	contain(imageID, imagemeta.InHost)
	for i, ingredient := range b.Ingredients {
		pkg := &spdx.Package{
			PackageSPDXIdentifier: common.ElementID(id(i)), PackageName: ingredient.Name, PackageVersion: ingredient.Version,
			PackageDownloadLocation: noAssertion, PrimaryPackagePurpose: spdxPurposes[ingredient.Kind],
			PackageExternalReferences: []*spdx.PackageExternalReference{
				{Category: common.CategoryPackageManager, RefType: common.TypePackageManagerPURL, Locator: b.purl(ingredient)},
			},
		}
		if ingredient.SHA256 != "" {
			pkg.PackageChecksums = []common.Checksum{{Algorithm: common.SHA256, Value: ingredient.SHA256}}
		}
		if document.Packages = append(document.Packages, pkg); ingredient.Kind == imagemeta.ContainerImage {
			contain(id(i), ingredient.Name)
		}
	}
	return encode(document)
}
