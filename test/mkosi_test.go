//go:build e2e

package test

import (
	"cmp"
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/imgctl/imgctl/images"
	"github.com/imgctl/imgctl/internal/disk/disktest"
	"github.com/imgctl/imgctl/internal/imagemeta"
)

// mkosi is Debian 13's, in a root of its own, with a project that has the content of an image of ours.
type mkosi struct {
	root, project string
	args          []string
}

// recipe reads some of the fields of a file in images/.
func recipe[T any](t testing.TB, name string) (fields T) {
	text, err := images.Files.ReadFile(name)
	must(t, err)
	must(t, yaml.Unmarshal(text, &fields))
	return fields
}

// newMkosi returns once mkosi's downloads are cached.
func newMkosi(b *testing.B, image built) mkosi {
	for _, program := range []string{"mmdebstrap", "bwrap"} {
		if _, err := exec.LookPath(program); err != nil || os.Getuid() != 0 {
			b.Skip("mkosi needs root, mmdebstrap and bubblewrap")
		}
	}
	m := mkosi{root: workDir + "-mkosi", project: b.TempDir()}
	lock := shippedLock(b, profileName)
	mirror, _, _ := strings.Cut(cmp.Or(os.Getenv("IMGCTL_MIRROR"), disktest.Run(b, "apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian")), "\n")
	source := "deb [check-valid-until=no signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] " + mirror + " " + lock.Debian.Suite + " main"
	if _, err := os.Stat(m.root); err != nil {
		const tools = "ca-certificates,cpio,dosfstools,erofs-utils,kmod,mkosi,mtools,systemd,systemd-boot,systemd-repart,systemd-ukify,zstd"
		must(b, os.RemoveAll(m.root+".part"))
		disktest.Run(b, "mmdebstrap", "--variant=apt", "--include="+tools, lock.Debian.Suite, m.root+".part", source)
		must(b, os.Rename(m.root+".part", m.root))
	}
	must(b, os.CopyFS(m.project, os.DirFS("testdata/mkosi")))
	// mkosi's tools see its root's /usr. Like imgctl, it stores what is compressed already as it is.
	must(b, os.WriteFile(m.root+"/usr/share/compress-hints", []byte(`0 \.(erofs|xz)$`+"\n"), 0o644))
	m.write(b, "mkosi.sandbox/etc/apt/sources.list", source+"\n")
	m.write(b, "mkosi.sandbox/etc/apt/sources.list.d/mkosi.sources", "")

	type rootRecipe struct {
		Programs             map[string]string
		Exclude, DropModules []string
	}
	root, files := recipe[rootRecipe](b, "root.yaml"), extractRoot(b, image)
	extra := []string{imagemeta.LayersDir, "/usr/share/imgctl", "/usr/lib/firmware"}
	for path := range root.Programs {
		extra = append(extra, path)
	}
	for _, path := range extra {
		target := filepath.Join(m.project, "mkosi.extra", path)
		must(b, os.MkdirAll(filepath.Dir(target), 0o755))
		disktest.Run(b, "cp", "--archive", "--link", "--force", "--no-target-directory", files+path, target)
	}
	m.args = []string{"--release=" + lock.Debian.Suite, "--package=" + strings.Join(lock.Debian.Sets["root"].Wanted, ",")}
	// mkosi needs the rest of what the root leaves out, such as /boot, until it has made its UKI.
	removed := slices.DeleteFunc(root.Exclude, func(pattern string) bool { return !strings.HasPrefix(pattern, "/usr/") })
	for _, pattern := range root.DropModules {
		removed = append(removed, "/usr/lib/modules/*/"+strings.TrimSuffix(pattern, "/**"))
	}
	for _, pattern := range removed {
		// The shell expands the braces.
		for path := range strings.FieldsSeq(disktest.Run(b, "bash", "-fc", "triple='*'; echo "+pattern)) {
			m.args = append(m.args, "--remove-files="+path)
		}
	}
	m.build(b)
	return m
}

func (m mkosi) write(b *testing.B, name, text string) {
	must(b, os.MkdirAll(filepath.Dir(filepath.Join(m.project, name)), 0o755))
	must(b, os.WriteFile(filepath.Join(m.project, name), []byte(text), 0o644))
}

func (m mkosi) addFile(b *testing.B, path string) { m.write(b, "mkosi.extra/"+path, rand.Text()) }

func (m mkosi) build(b *testing.B, flags ...string) cost {
	cmd := exec.CommandContext(b.Context(), "bwrap", "--die-with-parent", "--bind", m.root, "/", "--dev", "/dev", "--proc", "/proc", "--ro-bind", "/sys", "/sys",
		"--ro-bind", "/etc/resolv.conf", "/etc/resolv.conf", "--ro-bind", "/etc/hosts", "/etc/hosts",
		"--bind", m.project, "/srv", "--chdir", "/srv", "--unsetenv", "TMPDIR", "mkosi", "--force")
	cmd.Args = append(append(append(cmd.Args, m.args...), flags...), "build")
	return measure(b, cmd)
}
