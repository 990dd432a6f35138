package cluster

import (
	"bytes"
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"sigs.k8s.io/yaml"
)

// schemaCheck returns a function that holds a YAML text against the schema that init writes.
func schemaCheck(t *testing.T) func(text string) error {
	t.Helper()
	file := initialised(t, "prod")
	pointer, _, _ := strings.Cut(contents(t, file), "\n")
	name, ok := strings.CutPrefix(pointer, "# yaml-language-server: $schema=")
	schema, err := jsonschema.NewCompiler().Compile(filepath.Join(filepath.Dir(file), name))
	if !ok || err != nil {
		t.Fatalf("%s: %v", pointer, err)
	}
	return func(text string) error {
		data, err := yaml.YAMLToJSON([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		value, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
		if err != nil {
			t.Fatal(err)
		}
		return schema.Validate(value)
	}
}

func TestSchemaAgreesWithTheLoader(t *testing.T) {
	check := schemaCheck(t)
	for text, valid := range map[string]bool{
		contents(t, fullFile): true,
		head + layered:        true,
		head + "x-a: 1\nnodeName:\ntime: {waitForSync: 'no'}\nnetwork: {podMaskSize: {ipv4: '25'}}": true,
		strings.Replace(head, "name: prod\n", "", 1):                                                false,
		head + "netwrok: {}":                         false,
		head + "nodeName: dns":                       false,
		head + "time: {waitForSync: maybe}":          false,
		head + "pools: {a: {label: {}}}":             false,
		head + "nodes: [{name: a}]":                  false,
		head + "components: {etcd: {args: [a]}}":     false,
		head + "network: {podMaskSize: {ipv4: 2.5}}": false,
	} {
		_, loadErr := loadText(t, text)
		if schemaErr := check(text); (schemaErr == nil) != valid || (loadErr == nil) != valid {
			t.Errorf("%s\nschema: %v\nloader: %v", text, schemaErr, loadErr)
		}
	}
}

func TestDocumentedFilesAreValid(t *testing.T) {
	pages := []string{"../README.md"}
	if err := filepath.WalkDir("../docs", func(path string, _ fs.DirEntry, err error) error {
		pages = append(pages, path)
		return err
	}); err != nil {
		t.Fatal(err)
	}
	// The files that the examples name.
	beside := []string{"banner.txt", "", "audit.yaml", contents(t, "testdata/every/audit.yaml"), "site-ca.pem", certificate(t, time.Hour), "site.bu", butaneHead}
	check, found := schemaCheck(t), 0
	for _, page := range pages {
		if filepath.Ext(page) != ".md" {
			continue
		}
		for _, block := range regexp.MustCompile("(?s)```ya?ml\n(.*?)```").FindAllStringSubmatch(contents(t, page), -1) {
			var err error
			switch text := block[1]; {
			case strings.Contains(text, "variant:"):
			case strings.Contains(text, "kind: Profile"):
				_, err = loadText(t, strings.Replace(head, "cilium-kpr", "p.yaml", 1), append(beside, "p.yaml", text)...)
			case strings.Contains(text, "apiVersion:") && !strings.Contains(text, apiVersion):
			default:
				// An excerpt is checked as part of the least cluster file.
				if !strings.Contains(text, "apiVersion:") {
					text = head + text
				}
				found++
				if _, err = loadText(t, text, beside...); err == nil {
					err = check(text)
				}
			}
			if err != nil {
				t.Errorf("%s: %v", page, err)
			}
		}
	}
	if found == 0 {
		t.Error("the docs hold no cluster file")
	}
}
