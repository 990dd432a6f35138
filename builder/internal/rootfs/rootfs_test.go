package rootfs

import (
	"debug/elf"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/imgctl/imgctl/builder/internal/recipe"
	"github.com/imgctl/imgctl/builder/internal/tree"
	"github.com/imgctl/imgctl/internal/disk/disktest"
	"github.com/imgctl/imgctl/profiles"
)

func treeOf(t *testing.T, nodes map[string]tree.Node) *tree.Tree {
	files := tree.New()
	if err := files.AddAll(nodes); err != nil {
		t.Fatal(err)
	}
	return files
}

func TestUsersGetFixedIDsAndNoPassword(t *testing.T) {
	files := treeOf(t, map[string]tree.Node{
		"/usr/lib/sysusers.d/00-ours.conf": tree.Text("# note\nu core 1000 \"Login user\" /var/home/core /bin/bash\nm core sudo\n"),
		"/usr/lib/sysusers.d/basic.conf":   tree.Text("g shadow 42 -\ng sudo\t27\nu sync 4:65534 - /bin\nu core 5\nu! late - \"No ID\"\n"),
	})
	if err := addUsers(files); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"/etc/passwd": "sync:x:4:65534::/bin:/usr/sbin/nologin\ncore:x:1000:1000:Login user:/var/home/core:/bin/bash\n",
		"/etc/shadow": "sync:!*:::::::\ncore:!*:::::::\n",
		"/etc/group":  "core:x:1000:\nshadow:x:42:\nsudo:x:27:core\n",
	} {
		if got, _ := files.ReadFile(name); string(got) != want {
			t.Errorf("%s:\n%s\nwant:\n%s", name, got, want)
		}
	}
	if node, _ := files.Stat("/etc/shadow"); node.Mode != 0o640 || node.GID != 42 {
		t.Errorf("/etc/shadow has mode %o and group %d", node.Mode, node.GID)
	}
}

func TestLdconfigReadsTheLinkerCache(t *testing.T) {
	want := []string{"libz.so.1", "libx1.so", "libxa.so", "libc.so.10", "libc.so.9", "libc.so"}
	libraries := map[string]library{}
	for _, name := range want {
		libraries[name] = library{"/usr/lib/" + name, cacheFlags[elf.EM_X86_64]}
	}
	data, err := encodeLinkerCache(libraries)
	if err != nil {
		t.Fatal(err)
	}
	listing := disktest.Run(t, "ldconfig", "-p", "-C", disktest.WriteFile(t, "cache", data))
	var got []string
	for _, line := range regexp.MustCompile(`\(libc6,x86-64\) => /usr/lib/(\S+)`).FindAllStringSubmatch(listing, -1) {
		got = append(got, line[1])
	}
	if !slices.Equal(got, want) {
		t.Errorf("ldconfig lists:\n%s", listing)
	}
}

func TestOnlyAllowedFirmwareIsAddedUpToItsLimit(t *testing.T) {
	in := Input{Packages: tree.New(), Recipe: recipe.Root{Firmware: []string{"nic/**"}, FirmwareLimit: 4}, Firmware: treeOf(t, map[string]tree.Node{
		recipe.FirmwareDir + "nic/a.bin": tree.Text("nic"), recipe.FirmwareDir + "gpu/a.bin": tree.Text("gpu"), "/usr/share/doc/nic/copyright": tree.Text("c"),
	})}
	if err := in.addFirmware(); err != nil || !slices.Equal(in.Packages.Glob("/**/*.bin"), []string{recipe.FirmwareDir + "nic/a.bin"}) {
		t.Errorf("added %v, error %v", in.Packages.Glob("/**/*.bin"), err)
	}
	in.Recipe.FirmwareLimit = 3
	if err := in.addFirmware(); err == nil {
		t.Error("firmware over the limit is accepted")
	}
}

func TestProfileFilesThatCouldNotWorkAreRefused(t *testing.T) {
	source := disktest.WriteFile(t, "source", []byte("text"))
	for path, want := range map[string]string{"/etc": "is a folder", "/usr/libexec/plugin": "hidden once the machine has booted", "/lib/x": ""} {
		in := Input{
			Packages: treeOf(t, map[string]tree.Node{"/etc": tree.Dir(0o755), "/usr/libexec": tree.Link("/var/lib"), "/lib": tree.Link("usr/lib")}),
			Profile:  &profiles.Profile{Files: []profiles.File{{Source: source, Path: path, Mode: 0o750}}},
		}
		err := in.addProfileFiles()
		if node, _ := in.Packages.Stat("/usr/lib/x"); want == "" && (err != nil || node.Mode != 0o750) {
			t.Errorf("%s: mode %o, error %v", path, node.Mode, err)
		}
		if want != "" && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%s: error %v, want %q", path, err, want)
		}
	}
}
