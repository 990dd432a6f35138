package manualtest

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/imgctl/imgctl/cluster"
	"github.com/imgctl/imgctl/internal/disk/disktest"
	"github.com/imgctl/imgctl/internal/yamlfile"
)

const root = "../.."

func TestLinksLeadSomewhere(t *testing.T) {
	pages, linked := Read(t, root), map[string]bool{filepath.Join(root, "README.md"): true}
	for _, page := range pages {
		for _, link := range slices.DeleteFunc(page.Links, func(link string) bool { return strings.Contains(link, "://") }) {
			file, anchor, _ := strings.Cut(link, "#")
			path := page.Path
			if file != "" {
				path = filepath.Join(filepath.Dir(page.Path), file)
				linked[path] = true
			}
			_, err := os.Stat(path)
			if err != nil || anchor != "" && !slices.ContainsFunc(pages, func(p Page) bool { return p.Path == path && slices.Contains(p.Anchors, anchor) }) {
				t.Errorf("%s: %s leads nowhere", page.Path, link)
			}
		}
	}
	for _, page := range pages {
		if !linked[page.Path] {
			t.Errorf("nothing leads to %s", page.Path)
		}
	}
}

func pageNamed(t *testing.T, name string) Page {
	for _, page := range Read(t, root) {
		if filepath.Base(page.Path) == name {
			return page
		}
	}
	t.Fatalf("there is no %s", name)
	return Page{}
}

func TestTroubleshootingQuotesTheCode(t *testing.T) {
	var code strings.Builder
	err := filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go") {
			var data []byte
			data, err = os.ReadFile(path)
			code.Write(data)
		}
		return err
	})
	messages := pageNamed(t, "troubleshooting.md").Columns["Message"]
	if err != nil || len(messages) == 0 {
		t.Fatalf("%d messages; error %v", len(messages), err)
	}
	for _, message := range messages {
		for part := range strings.SplitSeq(message, "…") {
			// kubeadm's preflight checks speak for themselves.
			if !strings.Contains(code.String(), strings.TrimSpace(part)) && !strings.HasPrefix(part, "[ERROR") {
				t.Errorf("nothing says %q", part)
			}
		}
	}
}

func TestMigratingNamesKeysThatExist(t *testing.T) {
	keys := pageNamed(t, "migrating.md").Columns["Cluster file"]
	if len(keys) == 0 {
		t.Fatal("it names no key")
	}
	for _, key := range keys {
		schema, document := new(yamlfile.Schema), json.RawMessage(cluster.Schema())
		for part := range strings.SplitSeq(key, ".") {
			*schema = yamlfile.Schema{}
			if err := json.Unmarshal(document, schema); err != nil {
				t.Fatal(err)
			}
			if document, _ = json.Marshal(schema.Properties[part]); part == "NAME" {
				document = schema.AdditionalProperties
			} else if schema.Properties[part] == nil {
				t.Errorf("the cluster file has no %s", key)
			}
		}
	}
}

func TestDnsmasqTakesItsExample(t *testing.T) {
	blocks := slices.DeleteFunc(pageNamed(t, "bare-metal.md").Blocks, func(b Block) bool { return b.Language != "dnsmasq" })
	if len(blocks) != 1 {
		t.Fatalf("there are %d examples", len(blocks))
	}
	disktest.Run(t, "dnsmasq", "--test", "--conf-file="+disktest.WriteFile(t, "dnsmasq.conf", []byte(blocks[0].Text)))
}
