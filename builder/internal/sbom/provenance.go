package sbom

import (
	"encoding/json"

	"github.com/imgctl/imgctl/internal/imagemeta"
)

// buildType is where the parameters are explained.
const buildType = home + "/blob/main/docs/supply-chain.md#provenance"

// Build is what a build was given.
type Build struct {
	// Profile is the resolved profile, as `imgctl profiles show --json` prints it, without the host's paths.
	Profile json.RawMessage
	// Lock is the lock's SHA-256, and Inputs what that pins and what the profile brings.
	Lock   string
	Inputs []imagemeta.Ingredient
}

// statement is in-toto's Statement v1 with SLSA's Provenance v1. in-toto's own types print through
// protojson, whose output is unstable by design.
type statement struct {
	Type          string     `json:"_type"`
	Subject       []resource `json:"subject"`
	PredicateType string     `json:"predicateType"`
	Predicate     struct {
		BuildDefinition struct {
			BuildType          string `json:"buildType"`
			ExternalParameters struct {
				Profile json.RawMessage `json:"profile"`
				Arch    string          `json:"arch"`
				Lock    resource        `json:"lock"`
			} `json:"externalParameters"`
			ResolvedDependencies []resource `json:"resolvedDependencies"`
		} `json:"buildDefinition"`
		RunDetails struct {
			Builder struct {
				ID      string            `json:"id"`
				Version map[string]string `json:"version"`
			} `json:"builder"`
		} `json:"runDetails"`
	} `json:"predicate"`
}

type resource struct {
	Name   string            `json:"name,omitempty"`
	URI    string            `json:"uri,omitempty"`
	Digest map[string]string `json:"digest,omitempty"`
}

func digested(name, sha256 string) resource {
	if sha256 == "" {
		return resource{Name: name}
	}
	return resource{Name: name, Digest: map[string]string{"sha256": sha256}}
}

// Provenance returns an unsigned statement of how some files were built.
func (b Bill) Provenance(build Build, files []imagemeta.File) ([]byte, error) {
	s := statement{Type: "https://in-toto.io/Statement/v1", PredicateType: "https://slsa.dev/provenance/v1"}
	for _, file := range files {
		s.Subject = append(s.Subject, digested(file.Name, file.SHA256))
	}
	definition, builder := &s.Predicate.BuildDefinition, &s.Predicate.RunDetails.Builder
	parameters := &definition.ExternalParameters
	definition.BuildType, parameters.Profile, parameters.Arch, parameters.Lock = buildType, build.Profile, b.Image.Arch, digested("", build.Lock)
	for _, input := range build.Inputs {
		dependency := digested(input.Name, input.SHA256)
		dependency.URI = b.purl(input)
		definition.ResolvedDependencies = append(definition.ResolvedDependencies, dependency)
	}
	builder.ID, builder.Version = home, map[string]string{toolName: imagemeta.Release}
	return encode(s)
}
