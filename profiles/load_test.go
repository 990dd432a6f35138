package profiles

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/imgctl/imgctl/internal/invalid"
)

const profileHead = "apiVersion: imgctl/v1\nkind: Profile\nname: own\n"

// profileTree writes files to a new folder, and returns it.
func profileTree(t *testing.T, files map[string]string) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func mustLoadProfile(t *testing.T, ref string) *Profile {
	t.Helper()
	p, err := Load(ref)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func wantInvalidProfile(t *testing.T, ref string, wants ...string) {
	t.Helper()
	_, err := Load(ref)
	if !invalid.Is(err) {
		t.Errorf("got %v, want invalid input with %q", err, wants)
		return
	}
	for _, want := range wants {
		if !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func layeredTree(t *testing.T) string {
	t.Helper()
	return profileTree(t, map[string]string{
		"base/a": "", "base/b": "", "site/a: #1": "",
		"base/base.yaml": profileHead + `extends: cilium-kpr
description: not inherited
kubernetes: 1.40
slotSize: 5000MiB
packages: [less, g++]
kernel: {args: [hugepagesz=1G, hugepages=4], modules: nbd}
files:
  - {source: a, path: /etc/a}
  - {source: b, path: /usr/bin/b, mode: 04755}
`,
		"site/site.yaml": `apiVersion: imgctl/v1
kind: Profile
name: "007"
extends: ../base/base.yaml
packages: [g++, jq]
kernel: {args: [hugepagesz=2M, hugepages=4, 'dyndbg="file a.c +p"', "null", "?"], modules: [nbd, 8021q]}
files: {source: "a: #1", path: /etc/a}
charts: []
`,
	})
}

func TestButaneFilesAddUpAndPrint(t *testing.T) {
	t.Chdir(t.TempDir())
	const start = "apiVersion: imgctl/v1\nkind: Profile\nname: p\n"
	for name, text := range map[string]string{
		"a.bu": "", "b.bu": "", "base.yaml": start + "extends: cilium-kpr\nbutane: a.bu", "p.yaml": start + "extends: base.yaml\nbutane: [b.bu, a.bu]",
	} {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	p, err := Load("p.yaml")
	if err != nil || len(p.Butane) != 2 || !strings.HasSuffix(p.Butane[0], "/a.bu") {
		t.Fatalf("got %+v, %v", p, err)
	}
	if text, err := p.YAML(); err != nil || !strings.Contains(string(text), p.Butane[1]) {
		t.Errorf("got %s, %v", text, err)
	}
}

func TestShippedProfilesAreComplete(t *testing.T) {
	if !slices.Contains(Names(), "cilium-kpr") {
		t.Fatalf("shipped: %v", Names())
	}
	for _, name := range Names() {
		p := mustLoadProfile(t, name)
		if p.Name != name || p.Base != name || p.Path != "" || p.Description == "" || p.Kubernetes == "" || p.SlotSize != 4<<30 {
			t.Errorf("got %+v", p)
		}
	}
}

func TestExtendsMerges(t *testing.T) {
	dir := layeredTree(t)
	want := &Profile{
		Name: "007", Path: dir + "/site/site.yaml",
		Parents: []string{dir + "/base/base.yaml"}, Base: "cilium-kpr",
		Kubernetes: "1.40", Origin: OriginSource, SlotSize: 5000 << 20,
		Components: []string{Keepalived, MetricsServer, Storage},
		Packages:   []string{"less", "g++", "jq"},
		Kernel: Kernel{
			Args:    []string{"hugepagesz=1G", "hugepages=4", "hugepagesz=2M", "hugepages=4", `dyndbg="file a.c +p"`, "null", "?"},
			Modules: []string{"nbd", "8021q"},
		},
		Files: []File{
			{Source: dir + "/base/b", Path: "/usr/bin/b", Mode: fs.ModeSetuid | 0o755},
			{Source: dir + "/site/a: #1", Path: "/etc/a", Mode: 0o644},
		},
		Defaults: Defaults{CNI: CNI{Provider: "cilium", KubeProxyReplacement: true}},
	}
	link := filepath.Join(t.TempDir(), "link")
	if err := os.Symlink(dir+"/site", link); err != nil {
		t.Fatal(err)
	}
	t.Chdir(link)
	for _, ref := range []string{want.Path, "site.yaml", "../site/site.yaml", link + "/site.yaml"} {
		if got := mustLoadProfile(t, ref); !reflect.DeepEqual(got, want) {
			t.Errorf("%s:\ngot  %+v\nwant %+v", ref, got, want)
		}
	}
}

func TestPrintedProfileLoadsAsItself(t *testing.T) {
	for _, ref := range append(Names(), layeredTree(t)+"/site/site.yaml", customTree(t)+"/site.yaml") {
		want := mustLoadProfile(t, ref)
		for _, encode := range []func() ([]byte, error){want.YAML, want.JSON} {
			text, err := encode()
			if err != nil {
				t.Fatal(err)
			}
			got := mustLoadProfile(t, profileTree(t, map[string]string{"p": string(text)})+"/p")
			got.Path, got.Parents = want.Path, want.Parents
			if !reflect.DeepEqual(got, want) {
				t.Errorf("%s\nloads as %+v", text, got)
			}
		}
	}
}

func TestRestatedKernelArgsAreNotDoubled(t *testing.T) {
	if got := addArgs([]string{"a", "b"}, []string{"a", "b", "c"}); !slices.Equal(got, []string{"a", "b", "c"}) {
		t.Errorf("got %v", got)
	}
}

func TestBadReferences(t *testing.T) {
	t.Chdir(profileTree(t, map[string]string{
		"a.yaml":       profileHead + "extends: b.yaml\n",
		"b.yaml":       profileHead + "extends: ./a.yaml\n",
		"orphan.yaml":  profileHead,
		"lost.yaml":    profileHead + "extends: gone.yaml\n",
		"child.yaml":   profileHead + "extends: orphan.yaml\norigin: x\n",
		"cluster.yaml": "apiVersion: imgctl/v1\nkind: Cluster\n",
		"later.yaml":   "apiVersion: imgctl/v2\nkind: Profile\n",
		"name.yaml":    "name: ../up\nextends: cilium-kpr\n",
	}))
	wantInvalidProfile(t, "cilium-krp", "did you mean cilium-kpr?")
	wantInvalidProfile(t, "other", "use calico, canal, cilium")
	wantInvalidProfile(t, "./cilium-kpr", "no such file")
	wantInvalidProfile(t, "a.yaml", "b.yaml:4: extends: a.yaml extends b.yaml extends a.yaml, which is a cycle")
	wantInvalidProfile(t, "lost.yaml", "lost.yaml:4: extends: gone.yaml: no such file")
	wantInvalidProfile(t, "child.yaml", "child.yaml:5: origin: must be source", "orphan.yaml: extends: missing")
	wantInvalidProfile(t, "cluster.yaml", `cluster.yaml:2: kind: is "Cluster"`)
	wantInvalidProfile(t, "later.yaml", "`apiVersion: imgctl/v1` is needed")
	wantInvalidProfile(t, "name.yaml", "apiVersion: missing", "kind: missing", "name.yaml:1: name: must be")
}

func TestBadSettings(t *testing.T) {
	for line, want := range map[string]string{
		"kubernetes: latest":                             "is not a version",
		"origin: binary":                                 "must be source or release",
		"components: [metalb]":                           "did you mean metallb?",
		"components: [calico]":                           "defaults.cni.provider",
		"components: [longhorn]":                         "choose from keepalived",
		"butane: a.bu":                                   "does not exist",
		"images: [Not/An:Image:1]":                       "is not an image's name",
		"images: [p.yaml]":                               "write ./p.yaml",
		"images: [gone.tar]":                             "does not exist",
		"versions: {calico: 3.31}":                       "all three numbers",
		"versions: {calico: v3.31.2/../x}":               "is not a release",
		"charts: [oci://example.com/a]":                  "with a version",
		"defaults: {cni: {custom: {manifests: p.yaml}}}": "extend custom-cni",
		"defaults: {cni: {provider: custom, custom: {manifests: .}}}":            "not a regular file",
		"defaults: {cni: {provider: custom, custom: {chart: {values: {a: 1}}}}}": "chart.path: missing",
		"charts: [a]":                            "does not exist",
		"charts: ['https://me:pw@a.test/a.tgz']": "holds a login",
		"binaries: {url: 'https://a.test/a', path: /a, arch: x86_64}":      "must be amd64 or arm64",
		"binaries: {url: a, path: /usr/bin/a}":                             "binaries[0].url: is not an http",
		"binaries: {url: 'https://a.test/a', path: /opt/a}":                "use /etc, /usr/bin",
		"binaries: {url: 'https://a.test/a', path: /a, sha256: abc}":       "64 hexadecimal",
		"binaries: {url: 'https://a.test/a', path: /a, member: ../a}":      "inside an archive",
		"defaults: {cni: {provider: weave}}":                               "defaults.cni.provider: ",
		"defaults: {cni: {provider: flannel, kubeProxyReplacement: true}}": "cannot replace kube-proxy",
		"slotSize: 4095MiB":                               "must be from 4GiB",
		"slotSize: 0GiB":                                  "must be from 4GiB",
		"packages: jq less":                               "one lower-case name per entry",
		"packages: [jq, less=1]":                          "packages[1]",
		"kernel: {modules: nbd.ko}":                       "no .ko",
		`kernel: {args: "a\nb"}`:                          "must be one argument",
		`kernel: {args: "a\0"}`:                           "must be one argument",
		"kernel: {args: quiet root=/dev/sda}":             "must be one argument",
		`kernel: {args: 'a="b'}`:                          "must be one argument",
		"kernel: {args: roothash=00}":                     "roothash is imgctl's",
		`kernel: {args: '"root=/dev/sda"'}`:               "root is imgctl's",
		"kernel: {args: rd.systemd.verity-root-data=x}":   "is imgctl's",
		`kernel: {args: "--"}`:                            "would hide",
		"files: {path: /etc/a}":                           "files[0].source: missing",
		"files: {source: gone, path: /etc/a}":             "does not exist",
		"files: {source: ., path: /etc/a}":                "not a regular file",
		"files: {source: p.yaml}":                         "files[0].path: missing",
		"files: {source: p.yaml, path: etc/a}":            "not absolute",
		"files: {source: p.yaml, path: /etc/}":            "is a folder",
		"files: {source: p.yaml, path: /etc/../var/a}":    "not a clean path",
		"files: {source: p.yaml, path: /usr/local/bin/a}": "use /etc, /usr/bin",
		"files: {source: p.yaml, path: /run}":             "/etc/tmpfiles.d",
		"files: {source: p.yaml, path: /etc/machine-id}":  "belongs to one machine",
	} {
		dir := profileTree(t, map[string]string{"p.yaml": profileHead + "extends: cilium-kpr\n" + line + "\n"})
		wantInvalidProfile(t, dir+"/p.yaml", "p.yaml:5: ", want)
	}
}

func TestLookAlikesOfRefusedSettingsPass(t *testing.T) {
	dir := profileTree(t, map[string]string{"p.yaml": profileHead + `extends: cilium-kpr
kubernetes: v1.36.3
kernel: {args: [rootdelay=5]}
files: {source: p.yaml, path: /variable/a}
`})
	if p := mustLoadProfile(t, dir+"/p.yaml"); p.Kubernetes != "1.36.3" || len(p.Files) != 1 || len(p.Kernel.Args) != 1 {
		t.Errorf("got %+v", p)
	}
}
