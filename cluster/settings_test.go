package cluster

import (
	"io/fs"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/imgctl/imgctl/cluster/internal/provision"
	"github.com/imgctl/imgctl/internal/nodeconfig"
)

func loaded(t *testing.T, path string) *Cluster {
	t.Helper()
	c, err := Load(path)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func settingsOf(t *testing.T, c *Cluster, s Selector) nodeconfig.Settings {
	t.Helper()
	settings, err := c.Settings(s)
	if err != nil {
		t.Fatal(err)
	}
	return settings
}

func TestSettingsAgreeWithIgnitionAndRender(t *testing.T) {
	long := strings.Repeat("a", 500)
	path := withSecrets(t, "butane: [a.bu, b.bu]", "b.bu", butaneHead+"storage: {files: [{path: /etc/a, append: [{inline: b}]}]}", "a.bu", butaneHead+`
passwd: {users: [{name: ann}]}
storage:
  directories: [{path: /var/d}, {path: /var/e, mode: 03770, user: {id: 7}, group: {name: root}}]
  files:
    - {path: /etc/a, user: {name: ann}, contents: {inline: `+long+`}}
    - {path: /etc/empty, mode: 0600, contents: {inline: ""}}
    - {path: /etc/far, contents: {source: "https://example.com/a"}}
    - {path: /etc/hosts, append: [{inline: a}]}
  links: [{path: /etc/soft, target: a}, {path: /etc/hard, target: /etc/a, hard: true}]
systemd:
  units:
    - {name: a.service, enabled: true, contents: "[Install]\nWantedBy=multi-user.target", dropins: [{name: b.conf, contents: "#"}]}
    - {name: b.service, enabled: false, mask: true}
`)
	c := loaded(t, path)
	got := settingsOf(t, c, anyControlPlane)
	want := map[string]nodeconfig.Extra{
		"/var/d":     {Kind: nodeconfig.ExtraDirectory, Mode: 0o755},
		"/var/e":     {Kind: nodeconfig.ExtraDirectory, Mode: 0o770 | fs.ModeSetgid | fs.ModeSticky, User: "7"},
		"/etc/a":     {Kind: nodeconfig.ExtraFile, Mode: 0o644, User: "ann", Data: []byte(long + "b")},
		"/etc/empty": {Kind: nodeconfig.ExtraFile, Mode: 0o600},
		"/etc/soft":  {Kind: nodeconfig.ExtraLink, Target: "a"},

		"/etc/systemd/system/a.service":          {Kind: nodeconfig.ExtraFile, Mode: 0o644, Data: []byte("[Install]\nWantedBy=multi-user.target")},
		"/etc/systemd/system/a.service.d/b.conf": {Kind: nodeconfig.ExtraFile, Mode: 0o644, Data: []byte("#")},
		"/etc/systemd/system/b.service":          {Kind: nodeconfig.ExtraLink, Target: "/dev/null"},
		"unit:a.service":                         {Kind: nodeconfig.ExtraEnabled},
		"unit:b.service":                         {Kind: nodeconfig.ExtraDisabled},
	}
	if !reflect.DeepEqual(got.Extras, want) {
		t.Errorf("got  %v\nwant %v", got.Extras, want)
	}
	installed := slices.DeleteFunc(sortedKeys(got.Secrets.Extras), func(key string) bool { return want[key].Kind != "" })
	wantJSON(t, installed, `["installed:file /etc/far","installed:file /etc/hosts","installed:hard link /etc/hard","installed:passwd"]`)

	_, files := parsedIgnition(t, path)
	config, _ := nodeconfig.Parse(unpack(t, files[nodeconfig.Path].Contents))
	secrets, _ := nodeconfig.ParseSecrets(unpack(t, files[nodeconfig.SecretsPath].Contents))
	if !reflect.DeepEqual(got.Config, config) || !maps.Equal(got.Secrets.Extras, secrets.Extras) || !maps.Equal(c.RedactedSecrets(anyControlPlane).Extras, secrets.Extras) {
		t.Errorf("Ignition has %v, and Settings %v", secrets.Extras, got.Secrets.Extras)
	}
}

func TestOnlyWhatChangedGetsAnotherDigest(t *testing.T) {
	c := loaded(t, withSecrets(t, "butane: a.bu\npools: {p: {butane: b.bu}}",
		"a.bu", butaneHead+"storage: {files: [{path: /etc/a, contents: {inline: a}}, {path: /etc/b, contents: {inline: b}}]}",
		"b.bu", butaneHead+"ignition: {config: {merge: [{source: 'https://example.com/a'}]}}\n"+
			"storage: {files: [{path: /etc/a, mode: 0600}, {path: /etc/b, contents: {source: 'data:;base64,Yg=='}}]}"))
	pool := c.RedactedSecrets(Selector{Role: nodeconfig.ControlPlane, Pool: "p"})
	wantJSON(t, pool.ChangedExtras(c.RedactedSecrets(anyControlPlane)), `["/etc/a","installed:ignition.config.merge"]`)
}

func TestEveryDigestOfTheExamplesHasItsExtra(t *testing.T) {
	c, keys := loaded(t, "testdata/every/cluster.yaml"), map[string]bool{}
	for _, s := range c.Selectors() {
		m, _ := c.find(s)
		extras := provision.Flatten(m.butane()).Extras
		for key := range c.RedactedSecrets(s).Extras {
			if keys[key] = true; (extras[key].Kind == "") != strings.HasPrefix(key, nodeconfig.InstalledPrefix) {
				t.Errorf("%+v: %s has the extra %+v", s, key, extras[key])
			}
		}
	}
	if !keys["/opt/harbour/notes"] || !keys["installed:storage.filesystems"] {
		t.Errorf("got %v", keys)
	}
}

func TestSelectors(t *testing.T) {
	alone := loaded(t, withSecrets(t, "pools: {p: {}}"))
	wantJSON(t, alone.Selectors(), `[{"Role":"control-plane","Pool":"","Node":""},{"Role":"control-plane","Pool":"p","Node":""}]`)
	if got := settingsOf(t, alone, anyControlPlane); !got.Secrets.IsEmpty() || got.Extras != nil {
		t.Errorf("without Butane, got %+v", got)
	}
	_, err := alone.Settings(Selector{Pool: "p"})
	wantInvalid(t, err, "a worker would not know")
	if got := loaded(t, withSecrets(t, "controlPlane: {peers: a}\npools: {p: {}}\nnodes: {name: n, role: worker}")).Selectors(); len(got) != 5 || got[4].Node != "n" {
		t.Errorf("got %+v", got)
	}
}
