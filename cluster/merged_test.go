package cluster

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"
)

func wantButaneFaults(t *testing.T, cases map[string]string) {
	t.Helper()
	for body, want := range cases {
		wantOneFault(t, map[string]string{"butane: a.bu": want}, "a.bu", butaneHead+body)
	}
}

func wantValidButane(t *testing.T, settings string, bodies ...string) {
	t.Helper()
	for _, body := range bodies {
		wantWarnings(t, map[string]string{"butane: a.bu\n" + settings: ""}, "a.bu", butaneHead+body)
	}
}

func TestSwapNeedsAKubeletThatAllowsIt(t *testing.T) {
	const allow = "components: {kubelet: {config: {failSwapOn: false}}}"
	const partition = "storage: {filesystems: [{device: /dev/vdb, format: swap, with_mount_unit: true}]}"
	for _, body := range []string{
		partition,
		`systemd: {units: [{name: var-s.swap, contents: "[Swap]\nWhat=/var/s"}]}`,
		`storage: {files: [{path: /etc/systemd/system/var-s.swap, contents: {inline: "[Swap]"}}]}`,
		`storage: {files: [{path: /etc/fstab, append: [{inline: "/dev/vdb none swap sw"}]}]}`,
	} {
		wantButaneFaults(t, map[string]string{body: "failSwapOn to false"})
		wantValidButane(t, allow, body)
	}
	wantValidButane(t, "components: {kubelet: {args: {fail-swap-on: false}}}", partition)
	wantValidButane(t, "", "systemd: {units: [{name: dev-vdb.swap, mask: true}]}", "storage: {filesystems: [{device: /dev/vdb, format: swap}]}",
		partition+"\nsystemd: {units: [{name: dev-vdb.swap, enabled: false}]}",
		`storage: {files: [{path: /etc/fstab, append: [{inline: "#/dev/vdb none swap sw\n/dev/vdc none swap noauto"}]}]}`)
	wantOneFault(t, map[string]string{
		"butane: a.bu\n" + allow + "\npools: {p: {components: {kubelet: {config: {failSwapOn: true}}}}}": "a.bu:3: storage.filesystems[0]: ",
		"pools: {p: {butane: a.bu}, q: {" + allow + "}}":                                                 "failSwapOn to false",
	}, "a.bu", butaneHead+partition)
}

func TestResolvedStaysOnWhileTheKubeletReadsItsFile(t *testing.T) {
	const mask = "systemd: {units: [{name: systemd-resolved.service, mask: true}]}"
	for _, body := range []string{
		mask,
		"systemd: {units: [{name: systemd-resolved.service, enabled: false}]}",
		"storage: {links: [{path: /etc/systemd/system/systemd-resolved.service, target: /dev/null}]}",
		"storage: {files: [{path: /etc/systemd/system/systemd-resolved.service}]}",
	} {
		wantButaneFaults(t, map[string]string{body: "whose resolv.conf the kubelet reads"})
	}
	const ownFile = "components: {kubelet: {config: {resolvConf: /etc/resolv.conf}}}"
	wantOneFault(t, map[string]string{"butane: a.bu\n" + ownFile: "turns off"}, "a.bu", butaneHead+mask)
	wantValidButane(t, ownFile, mask+"\nstorage: {files: [{path: /etc/resolv.conf, overwrite: true, contents: {inline: x}}]}")
	wantWarnings(t, map[string]string{"butane: [a.bu, b.bu]": ""}, "a.bu", butaneHead+mask, "b.bu", butaneHead+strings.Replace(mask, "true", "false", 1))
}

func TestPathsMustFitTogether(t *testing.T) {
	wantButaneFaults(t, map[string]string{
		"storage: {files: [{path: /etc/x}, {path: /etc/x/y}]}":                      `files[1]: "/etc/x/y" lies under "/etc/x"`,
		"storage: {files: [{path: /opt/x}], directories: [{path: /var/opt/x/y/z}]}": `lies under "/opt/x"`,
		"storage: {files: [{path: /opt/x}, {path: /var/opt/x}]}":                    "are one path",
		"storage: {directories: [{path: /root/x}, {path: /var/roothome/x}]}":        "are one path",
	})
	wantOneFault(t, map[string]string{"butane: a.bu\npools: {p: {butane: b.bu}}": "b.bu:3: "},
		"a.bu", butaneHead+"storage: {files: [{path: /etc/x}]}", "b.bu", butaneHead+"storage: {files: [{path: /etc/x/y}]}")
	wantValidButane(t, "", "storage: {directories: [{path: /opt/x}], files: [{path: /var/opt/x/y}, {path: /opt/x/yz}]}")
}

func TestAHardLinkNeedsItsTarget(t *testing.T) {
	link := func(path, target string) string {
		return "storage: {files: [{path: /opt/a}], links: [{path: " + path + ", hard: true, target: " + target + "}]}"
	}
	wantButaneFaults(t, map[string]string{
		link("/etc/l", "/etc/absent"): "hard link to nothing",
		link("/opt/l", "/opt/b"):      "hard link to nothing",
		link("/etc/l", "/etc/ssh"):    "is a folder",
		link("/etc/l", "/etc/l"):      "not made yet",
		link("/etc/l", "/opt/a"):      "another filesystem",
		link("/opt/l", "/usr/bin/sh"): "another filesystem",
	})
	wantValidButane(t, "", link("/etc/l", "/etc/hosts"), link("/srv/l", "/var/opt/a"), "storage: {links: [{path: /etc/l, target: /absent}]}")
}

func TestEmbeddedDataMustHaveItsHash(t *testing.T) {
	text := strings.Repeat("S3CRET", 99)
	verified := func(data string) string {
		return fmt.Sprintf("{inline: '%s', verification: {hash: sha256-%x}}", data, sha256.Sum256([]byte(text)))
	}
	file := func(rest string) string { return "storage: {files: [{path: /etc/a, " + rest + "}]}" }
	const want = "verification.hash is not that of"
	wantButaneFaults(t, map[string]string{
		file("contents: " + verified("S3CRET")):                                                want,
		file("append: [" + verified("S3CRET") + "]"):                                           want,
		"ignition: {config: {merge: [" + verified(ignitionWith("}")) + "]}}":                   want,
		"storage: {luks: [{name: a, device: /dev/vdb, key_file: " + verified("S3CRET") + "}]}": want,
	})
	wantValidButane(t, "", file("contents: "+verified(text)))
	// The later contents inherit the earlier hash.
	wantOneFault(t, map[string]string{"butane: [a.bu, b.bu]": want},
		"a.bu", butaneHead+file("contents: "+verified(text)), "b.bu", butaneHead+file("contents: {inline: x}"))
}

func TestAccountsAreCheckedAgainstTheImageAndTheConfig(t *testing.T) {
	wantButaneFaults(t, map[string]string{
		"passwd: {users: [{name: a, groups: [wheel]}]}":              `a.bu:3: passwd.users[0]: there is no group "wheel" for the user "a"; this image has sudo`,
		"passwd: {users: [{name: core, groups: [sudo, docker]}]}":    "no Docker",
		"passwd: {users: [{name: a, primary_group: b}]}":             "under passwd.groups",
		"passwd: {users: [{name: a, uid: 1000}]}":                    `is that of the user "core"`,
		"passwd: {users: [{name: a}, {name: b, uid: 1001}]}":         `is that of the user "a"`,
		"passwd: {users: [{name: operator}]}":                        "make that its primary group",
		"passwd: {groups: [{name: a, gid: 27}]}":                     `is that of the group "sudo"`,
		"passwd: {groups: [{name: sudo}]}":                           "the image has the group",
		"storage: {files: [{path: /etc/a, user: {name: a}}]}":        `the user "a" of "/etc/a"`,
		"storage: {directories: [{path: /etc/a, group: {name: a}}]}": "under passwd.groups, or give an id",
	})
	wantValidButane(t, "",
		"passwd: {users: [{name: core, uid: 1000, groups: [adm, '27']}]}",
		"passwd: {users: [{name: core, should_exist: false}, {name: a, uid: 1000}]}",
		"passwd: {groups: [{name: docker}, {name: a}], users: [{name: a, primary_group: a, groups: [docker]}]}",
		"passwd: {users: [{name: a}]}\nstorage: {files: [{path: /etc/a, user: {name: a}, group: {name: a}}, {path: /etc/b, user: {id: 4711}}]}")
	const member = butaneHead + "passwd: {users: [{name: a, groups: [crew]}]}\n"
	wantWarnings(t, map[string]string{"butane: [a.bu, b.bu]": "", "butane: [a.bu, c.bu]": `no group "crew"`}, "a.bu", member,
		"b.bu", butaneHead+"passwd: {groups: [{name: crew}]}", "c.bu", butaneHead+"ignition: {config: {merge: [{source: 'https://example.com/a.ign'}]}}")
}

func TestAUnitCannotReplaceOneThatImgctlWrites(t *testing.T) {
	wantButaneFaults(t, map[string]string{"systemd: {units: [{name: kube.slice, contents: '[Slice]'}]}": "written by imgctl"})
}

func TestLUKSNeedsAKeyThatOutlivesTheStatePartition(t *testing.T) {
	wantButaneFaults(t, map[string]string{"storage: {luks: [{name: a, device: /dev/vdb}]}": "set key_file"})
	wantValidButane(t, "", "storage: {luks: [{name: a, device: /dev/vdb, key_file: {inline: abc}}]}")
}
