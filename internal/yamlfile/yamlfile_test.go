package yamlfile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"unicode/utf16"
)

type item struct {
	Path string `yaml:"path"`
	Mode Mode   `yaml:"mode"`
}

type sample struct {
	Version string         `yaml:"version"`
	Enabled *bool          `yaml:"enabled"`
	Ranges  []netip.Prefix `yaml:"podCIDRs"`
	Size    Size           `yaml:"size"`
	Files   []item         `yaml:"files"`
	Charts  Reserved       `yaml:"charts" why:"nothing reads it"`
}

const plain = `version: "1.30"
enabled: true
podCIDRs: [10.0.0.0/16]
size: 4608MiB
files:
  - path: /é
    mode: "0644"
`

func load(text string) (sample, error) {
	var s sample
	doc, err := Parse("f.yaml", []byte(text))
	if err != nil {
		return s, err
	}
	doc.Decode(&s)
	return s, doc.Err()
}

func asUTF16(order binary.AppendByteOrder, text string) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

func with(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(plain) }

func TestSpellingsGiveTheSameValue(t *testing.T) {
	want := sample{
		Version: "1.30", Enabled: new(true), Size: 4608 << 20,
		Ranges: []netip.Prefix{netip.MustParsePrefix("10.0.0.0/16")},
		Files:  []item{{Path: "/é", Mode: 0o644}},
	}
	for name, text := range map[string]string{
		"plain":            plain,
		"BOM":              "\uFEFF" + plain,
		"CRLF":             with("\n", "\r\n"),
		"CR":               with("\n", "\r"),
		"UTF-16LE":         asUTF16(binary.LittleEndian, "\uFEFF"+with("\n", "\r\n")),
		"UTF-16BE":         asUTF16(binary.BigEndian, "\uFEFF"+plain),
		"UTF-16, no BOM":   asUTF16(binary.LittleEndian, plain),
		"markers":          "%YAML 1.2\n---\n" + plain + "...\n",
		"empty documents":  "# note\n---\n" + plain + "---\n# note\n",
		"bare numbers":     with(`"`, ""),
		"0o":               with(`"0644"`, "0o644"),
		"tag":              with(`"1.30"`, "!!str 1.30"),
		"block scalar":     with(`"1.30"`, "|\n  1.30"),
		"quoted boolean":   with("true", `"True"`),
		"yes":              with("true", "yes"),
		"fraction":         with("4608MiB", "4.5 GiB"),
		"singles as lists": with("[", "", "]", "", "  - ", "    "),
		"idle reserved":    plain + "charts: []\n",
		"alias":            "x-v: &v 1.30\n" + with(`"1.30"`, "*v"),
		"merge":            "x-a: &a {mode: 0644, path: /a}\nx-b: &b {mode: 0600}\n" + with(`mode: "0644"`, "<<: [*a, *b]"),
		"JSON": "{\n\t\"version\": 1.30,\n\t\"enabled\":true,\"podCIDRs\":[\"10.0.0.0\\/16\"],\"size\":\"4608MiB\",\n" +
			"\t\"charts\":null,\"files\":[{\"path\":\"/\\u00e9\",\"mode\":\"0644\"}]\n}",
	} {
		if got, err := load(text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func aliasBomb() string {
	text := "x-0: &a0 [a, a, a, a, a, a, a, a]\n"
	for i := 1; i < 20; i++ {
		text += fmt.Sprintf("x-%d: &a%d [%sa]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 8))
	}
	return text
}

func deepBlocks() string {
	var text string
	for i := range 2 * maxDepth {
		text += strings.Repeat(" ", i) + "a:\n"
	}
	return text
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct{ text, want string }{
		{"", "f.yaml: the file is empty"},
		{"- a\n", "f.yaml:1: expected lines of `key: value`, found a list"},
		{plain + "---\nversion: 2\n", "f.yaml:9: a second YAML document"},
		{plain + "---\n---\nversion: 2\n", "a second YAML document"},
		{plain + "size: 1GiB\n", "f.yaml:8: size: already set on line 4"},
		{"files: {path: a, path: b}", "files.path: already set on line 1"},
		{"files:\n\t- path: a\n", "indent with spaces"},
		{"size: 1GiB\nversion:\u00a01\nenabled: true\n", "line 2 holds a no-break"},
		{"```yaml\n" + plain + "```\n", "Markdown fence"},
		{"a:\n" + strings.Repeat("-\n", maxEntries), "keys and list entries"},
		{"version: [a\n", "not valid YAML"},
		{"size: 1GiB\n# caf\xe9\n", "f.yaml:2: holds a control character, or text in another encoding"},
		{asUTF16(binary.LittleEndian, plain)[:9], "cut short"},
		{"version: *v\n", "names no anchor"},
		{"version: &v [*v]\n", "names no anchor"},
		{"version: !include other\n", "tags are not supported"},
		{"<<: text\n", "<< merges keys and values"},
		{"pod_cidr: []\n", "pod_cidr: unknown key; did you mean podCIDRs?"},
		{"szie: 1GiB\n", "did you mean size?"},
		{"\u00a0size: 1GiB\n", `"\u00a0size": unknown key`},
		{"files: [{colour: red}]\n", "files[0].colour: unknown key; check its indentation, or use one of path, mode"},
		{"files: [/a]\n", "files[0]: expected keys and values"},
		{"podCIDRs:\n  - 10.0.0.0/8\n  -\n", "f.yaml:3: podCIDRs[1]: the entry is empty"},
		{"version: [1]\n", "expected a single value, found a list"},
		{"enabled: 2\n", "must be true or false"},
		{"podCIDRs: 10.0.0.0\n", "CIDR notation"},
		{with(`"0644"`, "644"), "f.yaml:7: files[0].mode: 644 could be decimal or octal"},
		{with(`"0644"`, "017777"), "not an octal mode"},
		{"size: 4GB\n", "not a size in MiB, GiB or TiB"},
		{"size: 4.1GiB\n", "write 4198MiB"},
		{"size: 999999999999TiB\n", "larger than any disk"},
		{"charts: [a]\n", "charts: nothing reads it"},
		{strings.Repeat("#", maxSize+1), "limit of 1 MiB"},
		{"a: " + strings.Repeat("[", 50_000), "levels deep"},
		{strings.Repeat("- ", 50_000), "levels deep"},
		{deepBlocks(), "levels deep"},
		{aliasBomb(), "aliases expanded"},
		{"x-a: &a " + strings.Repeat("a", maxSize/2) + "\nx-b: [" + strings.Repeat("*a, ", 9) + "]", "aliases expanded"},
	} {
		_, err := load(c.text)
		if _, ok := errors.AsType[*Error](err); !ok || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.60q: got %v, want %q", c.text, err, c.want)
		}
	}
}

func TestAllFaultsComeAtOnceWithoutTheirConsequences(t *testing.T) {
	doc, err := Parse("f.yaml", []byte("verison: 1\nfiles:\n  - mode: 644\nenabled: maybe\n"))
	if err != nil {
		t.Fatal(err)
	}
	doc.Decode(&sample{})
	for _, field := range []string{"version", "enabled", "files[0].path"} {
		doc.Faultf(field, "missing")
	}
	want := `4 faults:
  f.yaml:1: verison: unknown key; did you mean version?
  f.yaml:3: files[0].mode: 644 could be decimal or octal; write the mode in octal with a leading zero, such as "0644" or "0755"
  f.yaml:3: files[0].path: missing
  f.yaml:4: enabled: must be true or false`
	if got := doc.Err().Error(); got != want {
		t.Errorf("got %s", got)
	}
}

func TestFaultsDoNotQuoteNearbyOrUnsupportedValues(t *testing.T) {
	for _, text := range []string{"charts: http://u:S3CRET@h\n", "x-a: S3CRET\n  b: [\n", "x-a: \"S3CRET\nb: c\n", "proxy: S3CRET\n"} {
		if _, err := load(text); err == nil || strings.Contains(err.Error(), "S3CRET") {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestReadWrapsTheReason(t *testing.T) {
	if _, err := Read(filepath.Join(t.TempDir(), "absent")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}

func TestModeKeepsSpecialBits(t *testing.T) {
	mode := Mode(0o6755).FileMode()
	if mode != fs.ModeSetuid|fs.ModeSetgid|0o755 || ModeOf(mode).String() != "06755" {
		t.Errorf("got %v and %v", mode, ModeOf(mode))
	}
}

// FuzzLoad checks that any input either loads or is refused with a fault that names the file.
func FuzzLoad(f *testing.F) {
	for _, seed := range []string{plain, aliasBomb(), deepBlocks(), `{"files":[{"mode":420}]}`, "? a\n: !!map {<<: &b {}, c: *b}\n---\n|\n a"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		_, err := load(text)
		if err == nil {
			return
		}
		faults, ok := errors.AsType[*Error](err)
		if !ok || len(faults.Faults) == 0 || faults.Faults[0].File != "f.yaml" || faults.Faults[0].Problem == "" {
			t.Errorf("got %#v", err)
		}
	})
}
