package cluster

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/internal/yamlfile"
)

const fullFile = "testdata/full.yaml"

// otherFolder matches what could spell a path out of the test's folder, which the fuzzer must not open.
var otherFolder = regexp.MustCompile(`\.\.|\\|\x00|(^|[^\w/:.])/|:/[^/]`)

// FuzzLoad checks that a file is refused with its faults, or gives configs that a node accepts.
func FuzzLoad(f *testing.F) {
	for _, seed := range []string{head, head + layered, contents(f, fullFile), contents(f, "testdata/every/cloud.yaml"), head + "butane: a.bu\ntrustedCAs: a.bu\n"} {
		f.Add(seed, butaneHead+"storage: {files: [{path: /etc/a}]}")
	}
	f.Add(head+"butane: a.bu", embedding(ignitionWith("}")))
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text, butane string) {
		write(t, filepath.Join(dir, "a.bu"), butane)
		doc, err := yamlfile.Parse(FileName, []byte(text))
		if err != nil || otherFolder.MatchString(text) {
			t.Skip()
		}
		c, err := load(doc, filepath.Join(dir, FileName), true)
		if err != nil {
			if list, ok := errors.AsType[*yamlfile.Error](err); !ok || len(list.Faults) == 0 {
				t.Fatalf("got %#v", err)
			}
			return
		}
		for _, m := range c.scopes() {
			data, err := json.Marshal(c.resolve(m))
			if err == nil {
				_, err = nodeconfig.Parse(data)
			}
			if err != nil {
				t.Fatal(err)
			}
		}
	})
}

// BenchmarkLoad is all that validate does. Each run reads the profile and its lock anew.
func BenchmarkLoad(b *testing.B) {
	for _, workers := range []int{0, 400} {
		b.Run(fmt.Sprint(workers, "workers"), func(b *testing.B) {
			var text strings.Builder
			text.WriteString(contents(b, fullFile))
			for i := range workers {
				fmt.Fprintf(&text, "  - {name: w%d, role: worker, pool: fast, macs: '52:54:00:08:%02x:%02x', labels: {slot: %[1]d}}\n", i, i>>8, i&255)
			}
			text.WriteString("butane: a.bu\n")
			dir := b.TempDir()
			write(b, filepath.Join(dir, "a.bu"), butaneHead+"storage: {files: [{path: /etc/a, contents: {inline: a}}]}")
			path := write(b, filepath.Join(dir, FileName), text.String())
			for b.Loop() {
				if _, err := Load(path); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
