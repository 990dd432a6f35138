package butane

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

func TestLocalFiles(t *testing.T) {
	const binary, service, child = "\x00\xff\r\n", "[Service]\nExecStart=/a\n", `{"ignition":{"version":"3.0.0"}}`
	dir := folder(t, map[string]string{
		"d/bin": binary, "link": "->d/bin", "unit": service, "child": child,
		"keys": "\uFEFFssh-ed25519 B\r\n\r\n# old\r\nssh-ed25519 C",
	})
	c := translate(t, dir, header+`
ignition:
  config: {replace: {local: child}}
  security: {tls: {certificate_authorities: [{local: link}]}}
storage:
  files: [{path: /a, contents: {local: ./d/bin}, append: [{local: d/../link}]}]
  luks: [{name: a, device: /a, key_file: {local: link}}]
systemd:
  units: [{name: a.service, contents_local: unit, dropins: [{name: a.conf, contents_local: unit}]}]
passwd:
  users: [{name: core, ssh_authorized_keys: [ssh-ed25519 A], ssh_authorized_keys_local: [keys]}]
`)
	got := []string{
		contents(t, c.Ignition.Config.Replace), contents(t, c.Ignition.Security.TLS.CertificateAuthorities[0]),
		contents(t, c.Storage.Files[0].Contents), contents(t, c.Storage.Files[0].Append[0]), contents(t, c.Storage.Luks[0].KeyFile),
		*c.Systemd.Units[0].Contents, *c.Systemd.Units[0].Dropins[0].Contents, fmt.Sprint(c.Passwd.Users[0].SSHAuthorizedKeys),
	}
	want := []string{child, binary, binary, binary, binary, service, service, "[ssh-ed25519 A ssh-ed25519 B ssh-ed25519 C]"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestLocalPathsStayInside(t *testing.T) {
	top := folder(t, map[string]string{"out/key": "s3cret", "in/file": "->../out/key", "in/dir": "->../out"})
	dir := filepath.Join(top, "in")
	if err := os.Symlink(filepath.Join(top, "out"), filepath.Join(dir, "absolute")); err != nil {
		t.Fatal(err)
	}
	for _, use := range []string{
		"storage: {files: [{path: /a, contents: {local: %q}}]}",
		"storage: {trees: [{local: %q}]}",
		"systemd: {units: [{name: a.service, contents_local: %q}]}",
		"passwd: {users: [{name: a, ssh_authorized_keys_local: [%q]}]}",
	} {
		for _, local := range []string{"../out/key", "a/../../out", filepath.Join(top, "out/key")} {
			expectFaults(t, dir, header+fmt.Sprintf(use, local), "is outside --files-dir")
		}
		for _, local := range []string{"file", "dir", "dir/key", "absolute/key"} {
			expectFaults(t, dir, header+fmt.Sprintf(use, local), "keep it inside --files-dir")
		}
	}
}

func TestLocalFaults(t *testing.T) {
	dir := folder(t, map[string]string{
		"big/file": "", "odd/a": "", "utf16": "[\x00S\x00", "pub": "ssh-ed25519 A\n", "t/file": "", "t/link": "->file",
		"private": "-----BEGIN OPENSSH PRIVATE KEY-----\ns3cret",
	})
	if err := os.Truncate(filepath.Join(dir, "big/file"), maxEmbedded+1); err != nil {
		t.Fatal(err)
	}
	if err := syscall.Mkfifo(filepath.Join(dir, "odd/pipe"), 0o600); err != nil {
		t.Fatal(err)
	}
	const file, keys, trees = "storage: {files: [{path: /a, contents: {local: %s}}]}", "passwd: {users: [{name: a, ssh_authorized_keys_local: [%s]}]}", "storage: {trees: [%s]}"
	const withTree = "storage: {trees: [{local: t}], %s}"
	for _, c := range [][3]string{
		{file, "none", "no such file or directory; check the path"},
		{file, "odd", "not a regular file"},
		{file, "odd/pipe", "not a regular file"},
		{file, "big/file", "larger than 64 MiB"},
		{keys, "utf16", "not UTF-8"},
		{keys, "private", "is a private key"},
		{keys, "pub, pub", `ssh_authorized_keys_local[1]: "pub": duplicate entry`},
		{trees, "{path: /a}", "trees[0].local: no path"},
		{trees, "{local: pub}", "not a folder"},
		{trees, "{local: t, path: a}", "trees[0].path: path not absolute"},
		{trees, "{local: big}", "larger than 64 MiB"},
		{trees, "{local: odd}", `"odd/pipe" is not a file, folder or link`},
		{withTree, "files: [{path: /file, contents: {inline: a}}]", `"/file" has contents from`},
		{withTree, "links: [{path: /link, target: a}]", `"/link" has a target from`},
		{withTree, "directories: [{path: /file}]", `"/file" is another kind of entry`},
	} {
		expectFaults(t, dir, header+fmt.Sprintf(c[0], c[1]), c[2])
	}
	expectFaults(t, filepath.Join(dir, "none"), header+fmt.Sprintf(file, "a"), "pass a folder that you can read")
	expectFaults(t, folder(t, map[string]string{"a.service": ""}),
		header+"systemd: {units: [{name: a.service, contents: '[Unit]'}]}\nstorage: {trees: [{local: ., path: /etc/systemd/system}]}",
		`f.bu:4: storage.trees[0]: "/etc/systemd/system/a.service": path conflicts`)
}

func TestTrees(t *testing.T) {
	dir := folder(t, map[string]string{"t/.hidden": "h", "t/bin/run": "#!", "t/key": "k", "t/link": "->/etc/os-release", "t/owned": "->key"})
	for local, root := range map[string]string{"t/": dir, ".": filepath.Join(dir, "t")} {
		c := translate(t, root, header+`storage:
  trees: [{local: `+local+`, path: /opt/}]
  files: [{path: /opt/key, mode: 0600, overwrite: true}]
  links: [{path: /opt/owned, user: {id: 5}}]
  directories: [{path: /opt/bin, mode: 0700}]
`)
		var got []string
		for _, f := range c.Storage.Files {
			got = append(got, fmt.Sprintf("%s %o %s", f.Path, *f.Mode, contents(t, f.Contents)))
		}
		for _, l := range c.Storage.Links {
			got = append(got, fmt.Sprintf("%s %s %t", l.Path, *l.Target, l.User.ID != nil))
		}
		const want = "/opt/key 600 k, /opt/.hidden 644 h, /opt/bin/run 755 #!, /opt/owned key true, /opt/link /etc/os-release false"
		if strings.Join(got, ", ") != want {
			t.Errorf("%s gave %q", local, got)
		}
	}
}
