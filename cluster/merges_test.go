package cluster

import (
	"strings"
	"testing"

	"github.com/vincent-petithory/dataurl"

	"github.com/imgctl/imgctl/internal/nodeconfig"
)

const butaneHead = "variant: fcos\nversion: 1.6.0\n"

func ignitionWith(rest string) string { return `{"ignition": {"version": "3.2.0"` + rest + `}` }

func embedding(child string) string {
	return ignitionWith(`, "config": {"merge": [{"source": "data:,` + dataurl.EscapeString(child) + `"}]}}`)
}

func TestButaneMergesFromTheProfileToTheNode(t *testing.T) {
	file := func(names ...string) string {
		text := butaneHead + "storage:\n  files:\n"
		for _, name := range names {
			text += "  - {path: /etc/" + name + ", contents: {inline: " + strings.Repeat(names[0], 200) + "}}\n"
		}
		return text
	}
	path := withSecrets(t, "butane: b.bu\npools: {p: {butane: c.bu}}\nnodes: {name: n, role: control-plane, pool: p, butane: d.ign}\n",
		"p.yaml", "apiVersion: imgctl/v1\nkind: Profile\nname: p\nextends: cilium-kpr\nbutane: a.bu\n",
		"a.bu", file("a", "b", "c", "d"), "b.bu", file("b", "c", "d"), "c.bu", file("c", "d"),
		"d.ign", "\uFEFF"+embedding(ignitionWith(`}, "storage": {"files": [{"path": "/etc/d", "contents": {"source": "data:,dd"}}]}`)))
	c, err := Load(write(t, path, strings.Replace(contents(t, path), "cilium-kpr", "p.yaml", 1)))
	if err != nil {
		t.Fatal(err)
	}
	secrets, err := OpenSecrets(path)
	if err != nil {
		t.Fatal(err)
	}
	for s, want := range map[Selector]string{anyControlPlane: "abbb", {Node: "n"}: "abcd"} {
		raw, err := c.Ignition(secrets, s)
		config, _, parseErr := parseGenerated(t, raw)
		if err != nil || parseErr != nil || len(config.Storage.Files) != 9 {
			t.Fatalf("got %s, %v, %v", raw, err, parseErr)
		}
		got := ""
		for _, f := range config.Storage.Files[:4] {
			got += string(unpack(t, f.Contents)[:1])
		}
		if got != want {
			t.Errorf("%+v: got %s, want %s", s, got, want)
		}
	}
}

func TestImgctlsConfigStaysOnTopOfAFetchedChild(t *testing.T) {
	path := withSecrets(t, "butane: a.bu\nproxy: {http: 'http://p'}", "a.bu", butaneHead+"ignition: {config: {merge: [{source: 'https://example.com/a.ign'}]}}")
	if c, err := Load(path); err != nil || len(c.Warnings) != 1 || !strings.Contains(c.Warnings[0].String(), "a.bu:3: ignition.config.merge[0]: is fetched at boot") {
		t.Errorf("got %+v, %v", c, err)
	}
	config, _ := parsedIgnition(t, path)
	children := config.Ignition.Config.Merge
	if len(children) != 3 || *children[1].Source != "https://example.com/a.ign" || *config.Ignition.Proxy.HTTPProxy != "http://p" {
		t.Fatalf("got %+v", config)
	}
	if last, _, err := parseGenerated(t, unpack(t, children[2])); err != nil || last.Storage.Files[0].Path != nodeconfig.Path {
		t.Errorf("got %+v, %v", last, err)
	}
}

func TestLargeFilesOfAnIgnitionConfigAreCompressed(t *testing.T) {
	text := strings.Repeat("a", 20000)
	_, files := parsedIgnition(t, withSecrets(t, "butane: a.ign",
		"a.ign", ignitionWith(`}, "storage": {"files": [{"path": "/etc/a", "contents": {"source": "data:,`+text+`"}}]}`)))
	if got := files["/etc/a"].Contents; len(*got.Source) > 200 || string(unpack(t, got)) != text {
		t.Errorf("got %d bytes", len(*got.Source))
	}
}

func TestWhatCannotWorkOnTheImageIsRefusedByPath(t *testing.T) {
	file := func(path string) string {
		return "storage: {files: [{path: " + path + ", contents: {inline: S3CRET}}]}"
	}
	for body, want := range map[string]string{
		file("/etc/hosts"):                           "a.bu:3: storage.files[0]: \"/etc/hosts\" is a file in the image, so Ignition would stop; add `overwrite: true`",
		file("/etc/resolv.conf"):                     "is a link in the image",
		file("/etc/hosts/a"):                         "lies under /etc/hosts",
		file("/etc/ssh"):                             "is a folder in the image",
		file("/run/a.sh"):                            `"/run/a.sh" is mounted afresh`,
		file("/usr/bin/a"):                           `"/usr/bin/a" is in the read-only root`,
		file("/data/a"):                              "read-only root",
		file("/etc/imgctl/node.json"):                "written by imgctl",
		file("/etc/kubernetes"):                      "would replace the folder",
		file("/etc/systemd/system/kubelet.service"):  "with a drop-in",
		file("/etc/containerd/certs.d/r/hosts.toml"): "written by imgctl",
		"storage: {directories: [{path: /var/lib, overwrite: true}]}":                          "would replace the folder",
		"storage: {directories: [{path: /opt}]}":                                               "use /var/opt",
		"storage: {links: [{path: /bin/a, target: b}]}":                                        "read-only root",
		"kernel_arguments: {should_exist: [a]}":                                                "a.bu:3: kernel_arguments: ",
		"storage: {disks: [{device: /dev/disk/by-id/coreos-boot-disk}]}":                       "on the boot disk",
		"storage: {disks: [{device: /dev/vda, wipe_table: true}]}":                             "most often the boot disk",
		"storage: {filesystems: [{device: /dev/disk/by-partlabel/imgctl-state, format: xfs}]}": "on the boot disk",
		"storage: {filesystems: [{device: /dev/vdb, format: xfs, path: /var}]}":                "the node's own state",
		"storage: {filesystems: [{device: /dev/vdb, format: btrfs}]}":                          "cannot make btrfs",
		"systemd: {units: [{name: docker.service, enabled: true}]}":                            `no unit "docker.service"`,
		"systemd: {units: [{name: imgctl-balancer.service, mask: true}]}":                      "that the node needs",
		"ignition: {config: {replace: {source: 'https://example.com/S3CRET'}}}":                "would replace imgctl's config",
		"storage: {files: [{path: relative}]}":                                                 "a.bu:3: ",
	} {
		wantOneFault(t, map[string]string{"butane: a.bu\nregistries: {r: {mirrors: 'http://m'}}": want}, "a.bu", butaneHead+body)
	}
}

func TestChildrenAreCheckedToo(t *testing.T) {
	for text, want := range map[string]string{
		embedding(butaneHead):            "ignition.config.merge[0]: holds a Butane config",
		embedding(embedding(butaneHead)): "holds a Butane config",
		embedding(ignitionWith(`}, "storage": {"files": [{"path": "/run/a"}]}`)): `in its storage.files[0]: "/run/a"`,
		ignitionWith(`}, "storage": {"files": [{"path": "S3CRET"}]}`):            "storage.files[0].path: Ignition refuses this",
	} {
		wantOneFault(t, map[string]string{"pools: {p: {butane: a.ign}}": want}, "a.ign", text)
	}
	_, err := loadText(t, head+"butane: [old.ign, absent.bu]", "old.ign", `{"ignition": {"version": "2.2.0"}}`)
	wantInvalid(t, err, "2 faults", "old.ign: not an Ignition config of a spec from 3.0.0", `butane[1]: "absent.bu" does not exist`)
}

func TestWhatWorksOnTheImagePasses(t *testing.T) {
	c, err := loadText(t, head+"butane: [a.bu, b.bu]", "a.bu", butaneHead+`storage:
  files:
    - {path: /etc/hosts, append: [{inline: x}]}
    - {path: /etc/resolv.conf, overwrite: true, contents: {inline: x}}
    - {path: /usr/local/bin/a, mode: 0755, contents: {local: b.bu}}
    - {path: /etc/kubernetes/manifests/mine.yaml}
  directories: [{path: /etc/kubernetes}, {path: /etc/ssh}]
  filesystems: [{device: /dev/disk/by-id/data, format: xfs, path: /var/lib/etcd, with_mount_unit: true}]
systemd:
  units:
    - {name: serial-getty@ttyS1.service, enabled: true}
    - {name: mine.service, enabled: true}
    - {name: zincati.service, mask: true}
    - {name: kubelet.service, dropins: [{name: a.conf, contents: "[Service]"}]}
`, "b.bu", butaneHead+`systemd: {units: [{name: mine.service, contents: "[Install]\nWantedBy=multi-user.target"}]}`)
	if err != nil || len(c.Warnings) > 0 {
		t.Errorf("got %+v, %v", c, err)
	}
}

func TestTheProfilesFilesCountAsTheImages(t *testing.T) {
	const profile = "apiVersion: imgctl/v1\nkind: Profile\nname: p\nextends: cilium-kpr\n" +
		"files: [{source: a.bu, path: /etc/site/a}, {source: a.bu, path: /usr/lib/systemd/system/site.service}]\n"
	_, err := loadText(t, strings.Replace(head, "cilium-kpr", "p.yaml", 1)+"butane: a.bu", "p.yaml", profile,
		"a.bu", butaneHead+"systemd: {units: [{name: site.service, enabled: true}]}\nstorage: {files: [{path: /etc/site/a, contents: {inline: x}}]}")
	if wantInvalid(t, err, "overwrite: true"); err != nil && strings.Contains(err.Error(), "site.service") {
		t.Error(err)
	}
}
