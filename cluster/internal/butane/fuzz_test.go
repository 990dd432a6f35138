package butane

import (
	"bytes"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/coreos/ignition/v2/config/v3_5/types"

	"github.com/imgctl/imgctl/internal/ignition"
	"github.com/imgctl/imgctl/internal/yamlfile"
)

// FuzzTranslate checks that any input gives either faults, or always the same config, which
// Ignition takes whole.
func FuzzTranslate(f *testing.F) {
	dir := folder(f, map[string]string{"a": "[Unit]\n", "t/b": "#!", "t/c": "->b"})
	for i, text := range []string{
		"storage:\n  trees: [{local: t}]\n  files:\n    - path: /b\n      mode: 0644\n      append:\n        - inline: |\n            a\n",
		"storage: {filesystems: [{device: /a, path: /b, format: xfs, mount_options: [ro], with_mount_unit: true}]}",
		"storage: {luks: [{name: a, device: /a, key_file: {source: 'data:;base64,YQ=='}, clevis: {tpm2: true}}]}",
		"storage: {disks: [{device: /a, partitions: [{number: 1, size_mib: 1}, {label: a}, {}]}], raid: [{}], links: [{}]}",
		"systemd: {units: [{name: a@b.service, enabled: true, contents_local: a, dropins: [{name: a.conf, contents: '[A]'}]}]}",
		"passwd: {users: [&u {name: a, ssh_authorized_keys_local: a}, {<<: *u, name: b}]}",
		`ignition: {config: {merge: [{inline: '{"ignition":{"version":"3.0.0"}}'}, {}]}, security: {tls: {certificate_authorities: [{}]}}}`,
	} {
		f.Add(uint8(6), text)
		f.Add(uint8(i), text)
	}
	all := settings(reflect.TypeFor[types.Storage]())
	for i, path := range slices.Sorted(maps.Keys(all)) {
		if i%8 == 0 {
			f.Add(uint8(i), "storage: "+all[path])
		}
	}
	f.Fuzz(func(t *testing.T, n uint8, text string) {
		text = headerOf(releases[int(n)%len(releases)].String()) + text
		out, _, err := Translate("f.bu", strings.NewReader(text), Options{FilesDir: dir})
		if err != nil {
			if _, ok := errors.AsType[*yamlfile.Error](err); !ok || out != nil {
				t.Fatalf("got %s, %v", out, err)
			}
			return
		}
		if _, report, err := ignition.Parse(out); err != nil || strings.Contains(report.String(), ignition.UnknownKey) {
			t.Fatalf("Ignition says %v, %v of %s", err, report, out)
		}
		if again, _, _ := Translate("f.bu", strings.NewReader(text), Options{FilesDir: dir}); !bytes.Equal(out, again) {
			t.Fatalf("got %s, then %s", out, again)
		}
	})
}
