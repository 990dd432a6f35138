package butane

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/coreos/ignition/v2/config/v3_5/types"
	"github.com/vincent-petithory/dataurl"

	"github.com/imgctl/imgctl/internal/ignition"
	"github.com/imgctl/imgctl/internal/yamlfile"
)

const header = "variant: fcos\nversion: 1.6.0\n"

// translate returns what Ignition reads from a config that must give no warning.
func translate(t *testing.T, dir, text string) types.Config {
	t.Helper()
	out, _, err := Translate("f.bu", strings.NewReader(text), Options{FilesDir: dir, Strict: true})
	if err != nil {
		t.Fatal(err)
	}
	c, report, err := ignition.Parse(out)
	if err != nil || len(report.Entries) > 0 {
		t.Fatalf("Ignition says %v, %v of %s", err, report, out)
	}
	return c
}

// expectFaults checks that text has exactly as many faults as wanted, each with its words.
func expectFaults(t *testing.T, dir, text string, want ...string) {
	t.Helper()
	out, _, err := Translate("f.bu", strings.NewReader(text), Options{FilesDir: dir})
	invalid, ok := errors.AsType[*yamlfile.Error](err)
	if !ok || out != nil || len(invalid.Faults) != len(want) {
		t.Errorf("%s\ngot %s%v\nwant %q", text, out, err, want)
		return
	}
	for i, fault := range invalid.Faults {
		if !strings.Contains(fault.String(), want[i]) || strings.Contains(fault.String(), "s3cret") {
			t.Errorf("%s\ngot  %s\nwant %s, and no secret", text, fault, want[i])
		}
	}
}

func contents(t *testing.T, r types.Resource) string {
	t.Helper()
	parsed, err := dataurl.DecodeString(*r.Source)
	if err != nil {
		t.Fatal(err)
	}
	data := parsed.Data
	if *r.Compression == "gzip" {
		if data, err = decompress(data, maxEmbedded); err != nil {
			t.Fatal(err)
		}
	}
	return string(data)
}

// folder makes files. One that starts with #! is executable, and -> starts a link's target.
func folder(t testing.TB, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		name = filepath.Join(dir, name)
		err := os.MkdirAll(filepath.Dir(name), 0o700)
		if target, isLink := strings.CutPrefix(text, "->"); isLink {
			err = errors.Join(err, os.Symlink(target, name))
		} else if strings.HasPrefix(text, "#!") {
			err = errors.Join(err, os.WriteFile(name, []byte(text), 0o700))
		} else {
			err = errors.Join(err, os.WriteFile(name, []byte(text), 0o600))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestOutput(t *testing.T) {
	const text = "variant: fcos\nversion: 1.0.0\nstorage:\n  files:\n    - {path: /a, mode: 0, overwrite: no, contents: {inline: a b}}\n"
	const want = `{"ignition":{"version":"3.0.0"},"storage":{"files":[{"contents":{"compression":"","source":"data:,a%20b"},"mode":0,"overwrite":false,"path":"/a"}]}}` + "\n"
	if out, warnings, err := Translate("f.bu", strings.NewReader(text), Options{}); string(out) != want || len(warnings) > 0 || err != nil {
		t.Errorf("got %s, %v, %v", out, warnings, err)
	}
}

func TestInlineKeepsItsText(t *testing.T) {
	long := strings.Repeat("line ", 500)
	for written, want := range map[string]string{
		`""`: "", `" a+b%20#\t\0 "`: " a+b%20#\t\x00 ", "1.10": "1.10", "0644": "0644", "yes": "yes", "'" + long + "'": long,
		"|\n          é\n           # b\n\n":  "é\n # b\n",
		"|-\n          a: \n      mode: 0644": "a: ",
		"|\n          a \t":                   "a \t",
		"|+\n          a\n\n":                 "a\n\n",
		"|\n          a  \n          \tb  \n": "a  \n\tb  \n",
		"|-\n          a\n          ---\n":    "a\n---",
		">\n          a\n          b\n":       "a b\n",
		"|2\n            a\n          b\n":    "  a\nb\n",
	} {
		got := translate(t, "", header+"storage:\n  files:\n    - path: /a\n      contents:\n        inline: "+written).Storage.Files[0].Contents
		if text := contents(t, got); text != want || (*got.Compression == "gzip") != (want == long) {
			t.Errorf("%q gave %q with compression %q", written, text, *got.Compression)
		}
	}
}

func TestModes(t *testing.T) {
	config := func(written string) string {
		return header + "storage: {directories: [{path: /a, mode: " + written + "}]}"
	}
	for written, want := range map[string]int{"0644": 420, `"0644"`: 420, "0o644": 420, "420": 420, "493": 0o755, "384": 0o600, "0420": 0o420} {
		if got := *translate(t, "", config(written)).Storage.Directories[0].Mode; got != want {
			t.Errorf("%s gave %d", written, got)
		}
	}
	for _, written := range []string{"644", "600", "755", "400", "440", "500"} {
		out, warnings, err := Translate("f.bu", strings.NewReader(config(written)), Options{})
		if err != nil || !bytes.Contains(out, []byte(`"mode":`+written)) || !strings.Contains(fmt.Sprint(warnings), "write 0"+written) {
			t.Errorf("%s gave %s, %v, %v", written, out, warnings, err)
		}
	}
	for _, written := range []string{"0888", "4755", "-1", "rw-r--r--"} {
		expectFaults(t, "", config(written), "storage.directories[0].mode: not a mode")
	}
}

func TestAllFaultsAtOnce(t *testing.T) {
	expectFaults(t, "", header+`storage:
  files:
    - path: etc/a
    - path: /b
      overwrite: true
      contents: {local: b}
    - pth: /c
  disks:
    - device: /dev/sda
      partitions: [{number: 1, size_mib: 5G, type_guid: x}]
boot_device: {mirror: {devices: [/dev/sda, /dev/sdb]}}
grub: {users: [{name: a, password_hash: s3cret}]}
`,
		"f.bu:5: storage.files[0].path: path not absolute; start it with /",
		"f.bu:8: storage.files[1].contents.local: local paths need a folder to start from; pass --files-dir",
		"f.bu:9: storage.files[2].path: path not",
		"f.bu:12: storage.disks[0].partitions[0].size_mib: must be a whole number",
		"f.bu:12: storage.disks[0].partitions[0].type_guid: doesn't match",
		"f.bu:13: boot_device: describes Fedora CoreOS's",
		"f.bu:14: grub: configures Fedora CoreOS's")
}

func TestFaultsKeepSecrets(t *testing.T) {
	for text, want := range map[string]string{
		`storage: {files: [{path: /a, contents: {source: "data:,s3cret %"}}]}`:          "source: not a valid data URL",
		`storage: {files: [{path: /a, contents: {source: "ftp://u:s3cret@h/"}}]}`:       "source: invalid url scheme",
		`storage: {files: [{path: /a, append: [{inline: s3cret, source: "data:,"}]}]}`:  "append[0]: has more than one of",
		`storage: {files: [{path: /a, contents: {inline: s3cret, compression: gzip}}]}`: "gzip already",
		`storage: {luks: [{name: a, device: /a, key_file: s3cret}]}`:                    "key_file: expected keys and values",
		`systemd: {units: [{name: a.service, contents: "[Service] s3cret\n"}]}`:         "contents: not a systemd unit",
		`systemd: {units: [{name: a.service, contents: s3cret, contents_local: a}]}`:    "has both",
		`ignition: {proxy: {http_proxy: "http://u:s3cret@h:x"}}`:                        "http_proxy: unable to parse url",
		"passwd:\n  users:\n    - password_hash: >s3cret\n":                             "text follows | or >",
		`passwd: {users: [{name: a, uid: s3cret}]}`:                                     "uid: must be a whole number",
		`passwd: {users: [{name: a, password_hash: "s3cret}]}`:                          "not valid YAML",
	} {
		expectFaults(t, "", header+text, want)
	}
}

func TestEmbeddedConfigs(t *testing.T) {
	parent := func(child string) string {
		return `{"ignition":{"version":"3.0.0","config":{"replace":{"source":"` + dataURL([]byte(child)) + `"}}}}`
	}
	merging := func(child string) string {
		quoted, _ := json.Marshal(child)
		return header + "ignition: {config: {merge: [{inline: " + string(quoted) + "}]}}"
	}
	good := parent(`{"ignition":{"version":"3.4.0"}}`)
	if got := contents(t, translate(t, "", merging(good)).Ignition.Config.Merge[0]); got != good {
		t.Errorf("got %s", got)
	}
	for child, want := range map[string]string{
		"# note\n" + header:                    "merge[0]: holds a Butane config",
		`{"variant":"fcos","version":"1.6.0"}`: "holds a Butane config",
		parent(header):                         "holds a Butane config",
		"s3cret":                               "not JSON",
		"{}":                                   "check its field ignition.version",
		`{"ignition":{"version":"3.0.0"},"storage":{"files":[{"path":"s3cret"}]}}`: "check its field storage.files.0.path",
	} {
		expectFaults(t, "", merging(child), want)
	}
	expectFaults(t, folder(t, map[string]string{"a.gz": string(Compress([]byte(header)))}),
		header+"ignition: {config: {replace: {local: a.gz, compression: gzip}}}", "replace: holds a Butane config")
	_, warnings, err := Translate("f.bu", strings.NewReader(merging(`{"ignition":{"version":"3.9.0"}}`)), Options{})
	if err != nil || !strings.Contains(fmt.Sprint(warnings), "not checked") {
		t.Errorf("a newer spec gave %v, %v", warnings, err)
	}
}

func TestDocumentedConfigs(t *testing.T) {
	page, err := os.ReadFile("../../../docs/butane.md")
	if err != nil {
		t.Fatal(err)
	}
	examples := regexp.MustCompile("(?s)```yaml\n(variant:.*?)```").FindAllSubmatch(page, -1)
	if len(examples) == 0 {
		t.Fatal("the page has no example")
	}
	dir := folder(t, map[string]string{"admin.pub": "ssh-ed25519 A", "etc/issue": "hi", "node.ign": `{"ignition":{"version":"3.5.0"}}`})
	for _, example := range examples {
		translate(t, dir, string(example[1]))
	}
}
