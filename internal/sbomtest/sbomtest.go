// Package sbomtest holds SBOMs and provenance to their standards' own schemas and readers.
package sbomtest

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	provenance "github.com/in-toto/attestation/go/predicates/provenance/v1"
	intoto "github.com/in-toto/attestation/go/v1"
	"github.com/santhosh-tekuri/jsonschema/v6"
	spdx "github.com/spdx/tools-golang/spdx/v2/v2_3"
	"github.com/spdx/tools-golang/spdxlib"
	"google.golang.org/protobuf/encoding/protojson"
)

// spdxSchemaVariable names schemas/spdx-schema.json of spdx/spdx-spec 2.3, which no Go module holds.
const spdxSchemaVariable = "IMGCTL_TEST_SPDX_SCHEMA"

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// folderLoader finds the schemas that another refers to beside it.
type folderLoader string

func (dir folderLoader) Load(address string) (any, error) {
	// The module has this one under another name than the one that refers to it.
	name := strings.Replace(filepath.Base(address), "jsf-0.82.schema.", "jsf-0.82.schemax.", 1)
	data, err := os.ReadFile(filepath.Join(string(dir), name))
	if err != nil {
		return nil, err
	}
	return jsonschema.UnmarshalJSON(bytes.NewReader(data))
}

func validate(t testing.TB, schemaPath string, document []byte) {
	t.Helper()
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	compiler.UseLoader(folderLoader(filepath.Dir(schemaPath)))
	schema, err := compiler.Compile(schemaPath)
	check(t, err)
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(document))
	check(t, errors.Join(err, schema.Validate(value)))
}

// CycloneDX checks a document against the schema in the CycloneDX project's Go module.
func CycloneDX(t testing.TB, document []byte) {
	t.Helper()
	dir, err := exec.CommandContext(t.Context(), "go", "list", "-f", "{{.Dir}}", "github.com/CycloneDX/cyclonedx-go").Output()
	check(t, err)
	validate(t, filepath.Join(strings.TrimSpace(string(dir)), "schema", "bom-1.6.schema.json"), document)
}

// SPDX checks a document with the SPDX project's library, and against its schema if that is at hand.
func SPDX(t testing.TB, document []byte) (read spdx.Document) {
	t.Helper()
	check(t, json.Unmarshal(document, &read))
	check(t, spdxlib.ValidateDocument(&read))
	if schema := os.Getenv(spdxSchemaVariable); schema != "" {
		validate(t, schema, document)
	}
	return read
}

// Provenance checks a statement against in-toto's definitions, and returns its subjects' digests.
func Provenance(t testing.TB, document []byte) map[string]string {
	t.Helper()
	var statement intoto.Statement
	var predicate provenance.Provenance
	check(t, protojson.Unmarshal(document, &statement))
	inner, err := protojson.Marshal(statement.GetPredicate())
	check(t, errors.Join(err, statement.Validate(), protojson.Unmarshal(inner, &predicate), predicate.Validate()))
	subjects := map[string]string{}
	for _, subject := range statement.GetSubject() {
		subjects[subject.GetName()] = subject.GetDigest()["sha256"]
	}
	return subjects
}
