// Package gobuild pins and compiles Go programs, with the lock's Go release and nothing of the
// host's settings but where modules come from and where they are cached.
package gobuild

import (
	"archive/zip"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"golang.org/x/mod/sumdb/dirhash"

	"github.com/imgctl/imgctl/builder/internal/cache"
	"github.com/imgctl/imgctl/builder/internal/hosttool"
	"github.com/imgctl/imgctl/builder/internal/recipe"
	"github.com/imgctl/imgctl/profiles"
)

// Host names the build host in a lock's toolchain sums.
const Host = "linux-" + recipe.Arch

const (
	toolchainModule = "golang.org/toolchain"
	// toolchainModSum is the hash of that module's go.mod, which is the same one line in every release.
	toolchainModSum = "h1:8wlg68NqwW7eMnI1aABk/C2pDYXj8mrMY4TyRfiLeS0="
)

var (
	// goSettings are taken from `go env`. None changes what is compiled.
	goSettings = []string{"GOAUTH", "GOCACHE", "GOINSECURE", "GOMODCACHE", "GONOPROXY", "GONOSUMDB", "GOPATH", "GOPRIVATE", "GOPROXY", "GOSUMDB"}
	// hostSettings are taken from the environment, for reaching the network and limiting how many compilers run.
	hostSettings = []string{
		"GOMAXPROCS", "HOME", "NETRC", "SSL_CERT_DIR", "SSL_CERT_FILE",
		"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy",
	}
)

// Toolchain is a Go release that has been checked against its pin.
type Toolchain struct {
	Pin   profiles.Toolchain
	cache *cache.Cache
	root  string
	env   []string
}

// Open gets a Go release through the host's go command. If the pin has no sums yet, the one that
// Go's checksum database vouches for is filled in.
func Open(ctx context.Context, store *cache.Cache, pin profiles.Toolchain) (*Toolchain, error) {
	settings, err := readSettings(ctx)
	if err != nil {
		return nil, err
	}
	if len(pin.Sums) == 0 {
		_, sum, err := downloadToolchain(ctx, pin, settings["GOMODCACHE"])
		if err != nil {
			return nil, err
		}
		pin.Sums = map[string]string{Host: sum}
	}
	root, err := store.Ensure(ctx, "go", cache.Key(pin.Version, pin.Sums[Host]), func(dir string) error {
		archive, sum, err := downloadToolchain(ctx, pin, settings["GOMODCACHE"])
		if err != nil {
			return err
		}
		if sum != pin.Sums[Host] {
			return fmt.Errorf("digest mismatch: %s is %s, and the lock pins %s\nRestore the lock if it was edited; otherwise remove %s and check GOPROXY",
				pin.Version, sum, pin.Sums[Host], archive)
		}
		return unzipToolchain(archive, pin.Version, dir)
	})
	if err != nil {
		return nil, err
	}
	env := []string{"GOENV=off", "GOTOOLCHAIN=local", "GOWORK=off", "GOOS=linux", "GOARCH=" + recipe.Arch, "GOAMD64=v1", "CGO_ENABLED=0"}
	for _, name := range goSettings {
		env = append(env, name+"="+settings[name])
	}
	for _, name := range hostSettings {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	return &Toolchain{Pin: pin, cache: store, root: root, env: env}, nil
}

// command runs the pinned go in a workspace, which also takes its temporary files.
func (t *Toolchain) command(workspace string, args ...string) hosttool.Command {
	return hosttool.Command{
		Name: "go " + args[0], Argv: append([]string{filepath.Join(t.root, "bin", "go")}, args...), Dir: workspace,
		Env: append([]string{"GOTMPDIR=" + workspace, "PATH=" + filepath.Join(workspace, wrapperDir) + ":/usr/bin:/bin"}, t.env...),
	}
}

// hostGo runs the user's go command with the user's settings.
func hostGo(ctx context.Context, dir, toolchain string, args ...string) ([]byte, error) {
	program, err := exec.LookPath("go")
	if err != nil {
		return nil, fmt.Errorf("building from source needs Go: install it and put it on PATH (%w)", err)
	}
	env := append(os.Environ(), "GOTOOLCHAIN="+toolchain, "GOFLAGS=-mod=mod", "GOWORK=off", "GO111MODULE=on")
	return hosttool.Command{Argv: append([]string{program}, args...), Dir: dir, Env: env}.Run(ctx)
}

func readSettings(ctx context.Context) (settings map[string]string, err error) {
	out, err := hostGo(ctx, "/", "local", append([]string{"env", "-json"}, goSettings...)...)
	if err == nil {
		err = json.Unmarshal(out, &settings)
	}
	return settings, err
}

func toolchainVersion(release string) string { return "v0.0.1-" + release + "." + Host }

func downloadToolchain(ctx context.Context, pin profiles.Toolchain, modCache string) (archive, sum string, err error) {
	release := pin.Version
	archive = filepath.Join(modCache, "cache", "download", toolchainModule, "@v", toolchainVersion(release)+".zip")
	missing := func() bool { _, err := os.Stat(archive); return err != nil }
	// Switching to a release downloads it, unless the host's go is that release or GOSUMDB is off.
	if missing() {
		err = retry(ctx, func() error { _, err := hostGo(ctx, "/", release, "version"); return err })
	}
	if missing() && ctx.Err() == nil {
		err = retry(ctx, func() error { return downloadAsModule(ctx, pin) })
	}
	if err != nil {
		return "", "", fmt.Errorf("get %s: %w", release, explain(err))
	}
	sum, err = dirhash.HashZip(archive, dirhash.Hash1)
	return archive, sum, err
}

// downloadAsModule needs no checksum database if the pin has a sum: go takes it from go.sum.
func downloadAsModule(ctx context.Context, pin profiles.Toolchain) error {
	dir, err := os.MkdirTemp("", "imgctl-go-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	version := toolchainVersion(pin.Version)
	files := map[string][]byte{"go.mod": []byte("module download\n")}
	if sum := pin.Sums[Host]; sum != "" {
		files["go.sum"] = fmt.Appendf(nil, "%[1]s %[2]s %[3]s\n%[1]s %[2]s/go.mod %[4]s\n", toolchainModule, version, sum, toolchainModSum)
	}
	if err := writeFiles(dir, files); err != nil {
		return err
	}
	_, err = hostGo(ctx, dir, "local", "mod", "download", toolchainModule+"@"+version)
	return err
}

// unzipToolchain unpacks the checked archive rather than trusting the module cache's copy.
func unzipToolchain(archive, release, dir string) error {
	reader, err := zip.OpenReader(archive)
	if err != nil {
		return err
	}
	defer reader.Close()
	files, err := fs.Sub(reader, toolchainModule+"@"+toolchainVersion(release))
	if err != nil {
		return err
	}
	if err := os.CopyFS(dir, files); err != nil {
		return err
	}
	// A module carries neither modes nor go.mod files below its root.
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		switch name := strings.TrimPrefix(path, dir); {
		case err != nil || entry.IsDir():
			return err
		case strings.HasPrefix(name, "/bin/") || strings.HasPrefix(name, "/pkg/tool/"):
			return os.Chmod(path, 0o755)
		case entry.Name() == "_go.mod":
			return os.Rename(path, filepath.Join(filepath.Dir(path), "go.mod"))
		}
		return nil
	})
}
