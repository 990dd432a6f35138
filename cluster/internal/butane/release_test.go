package butane

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	v30 "github.com/coreos/ignition/v2/config/v3_0/types"
	v31 "github.com/coreos/ignition/v2/config/v3_1/types"
	v32 "github.com/coreos/ignition/v2/config/v3_2/types"
	v33 "github.com/coreos/ignition/v2/config/v3_3/types"
	v34 "github.com/coreos/ignition/v2/config/v3_4/types"
	v35 "github.com/coreos/ignition/v2/config/v3_5/types"
)

func TestEachReleaseHasItsSpec(t *testing.T) {
	for name, want := range map[string]string{
		"fcos 1.0.0": "3.0.0", "fcos 1.1.0": "3.1.0", "fcos 1.2.0": "3.2.0", "fcos 1.3.0": "3.2.0", "fcos 1.4.0": "3.3.0",
		"fcos 1.5.0": "3.4.0", "fcos 1.6.0": "3.5.0", "flatcar 1.0.0": "3.3.0", "flatcar 1.1.0": "3.4.0",
	} {
		out, _, err := Translate("f.bu", strings.NewReader(headerOf(name)), Options{})
		if string(out) != `{"ignition":{"version":"`+want+"\"}}\n" {
			t.Errorf("%s gave %s, %v", name, out, err)
		}
	}
}

func headerOf(release string) string {
	return "variant: " + strings.Replace(release, " ", "\nversion: ", 1) + "\n"
}

func TestOtherFormats(t *testing.T) {
	for text, want := range map[string]string{
		`{"ignition": {"version": "3.5.0"}}`: "an Ignition config needs no translation",
		headerOf("openshift 4.14.0"):         `f.bu:1: variant: "openshift" is not supported`,
		headerOf("flatcar 1.1"):              `f.bu:2: version: flatcar "1.1" is not supported; use one of 1.0.0, 1.1.0`,
		"variant: fcos":                      "add the line `version: 1.6.0`",
		"":                                   "the file is empty",
	} {
		expectFaults(t, "", text, want)
	}
}

func TestFieldsThatAReleaseLacks(t *testing.T) {
	const luks = "storage: {luks: [{name: a, device: /a, "
	for _, c := range []struct{ release, text, want string }{
		{"fcos 1.0.0", "storage: {trees: [{local: a}]}", "storage.trees: not in fcos 1.0.0; remove it, or use fcos 1.1.0"},
		{"fcos 1.0.0", "storage: {files: [{path: /a, contents: {local: a}}]}", "contents.local: not in"},
		{"fcos 1.0.0", "ignition: {config: {merge: [{inline: '{\"ignition\":{\"version\":\"3.0.0\"}}'}]}}", "merge[0].inline: not in"},
		{"fcos 1.0.0", "storage: {filesystems: [{device: /a, path: /b, format: xfs, with_mount_unit: true}]}", "with_mount_unit: not in"},
		{"fcos 1.1.0", luks + "discard: true}]}", "storage.luks: not in fcos 1.1.0; remove it, or use fcos 1.2.0"},
		{"fcos 1.1.0", "storage: {files: [{path: /a, contents: {source: 'gs://a/b'}}]}", "invalid url scheme"},
		{"fcos 1.3.0", "storage: {filesystems: [{device: /a, format: swap, with_mount_unit: true}]}", "not for swap in fcos 1.3.0; use fcos 1.4.0"},
		{"fcos 1.4.0", "passwd: {users: [{name: a, ssh_authorized_keys_local: [a]}]}", "use fcos 1.5.0"},
		{"flatcar 1.0.0", "systemd: {units: [{name: a.service, contents_local: a}]}", "use flatcar 1.1.0"},
		{"flatcar 1.1.0", luks + "clevis: {tpm2: true}}]}", "clevis: not in flatcar 1.1.0"},
		{"flatcar 1.1.0", luks + "cex: {enabled: true}}]}", "use fcos 1.6.0"},
	} {
		expectFaults(t, "", headerOf(c.release)+c.text, c.want)
	}
}

// settings returns, for each field of Ignition's in a type, a flow-style config that has only it.
func settings(of reflect.Type) map[string]string {
	switch of.Kind() {
	case reflect.Pointer, reflect.Slice:
		return settings(of.Elem())
	case reflect.Struct:
		all := map[string]string{}
		for _, f := range reflect.VisibleFields(of) {
			if key := keyOf(f); key != "" {
				for path, value := range settings(f.Type) {
					all["."+key+path] = "{" + key + ": " + value + "}"
				}
			}
		}
		return all
	case reflect.Bool:
		return map[string]string{"": "true"}
	}
	return map[string]string{"": "1"}
}

// The table of added fields must agree with Ignition's types, or Ignition would drop a setting.
func TestAddedAgreesWithIgnition(t *testing.T) {
	specs := []reflect.Type{
		reflect.TypeFor[v30.Config](), reflect.TypeFor[v31.Config](), reflect.TypeFor[v32.Config](),
		reflect.TypeFor[v33.Config](), reflect.TypeFor[v34.Config](), reflect.TypeFor[v35.Config](),
	}
	newest := settings(specs[len(specs)-1])
	delete(newest, ".ignition.version")
	for _, r := range releases {
		if r.variant != "fcos" {
			continue
		}
		known := settings(specs[r.spec])
		for _, path := range slices.Sorted(maps.Keys(newest)) {
			text := "{variant: fcos, version: " + r.version + ", " + newest[path][1:]
			_, _, err := Translate("f.bu", strings.NewReader(text), Options{Strict: true})
			var message string
			if err != nil {
				message = err.Error()
			}
			_, has := known[path]
			if strings.Contains(message, "not in fcos") == has || strings.Contains(message, "unknown key") {
				t.Errorf("%s, %s: in the spec: %t, yet got %v", r, path, has, err)
			}
		}
	}
}
