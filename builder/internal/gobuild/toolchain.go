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

const toolchainModule = "golang.org/toolchain"

var (
	// goSettings are taken from `go env`. None changes what is compiled.
	goSettings = []string{"GOAUTH", "GOCACHE", "GOINSECURE", "GOMODCACHE", "GONOPROXY", "GONOSUMDB", "GOPATH", "GOPRIVATE", "GOPROXY", "GOSUMDB"}
	// hostSettings are taken from the environment, for reaching the network.
	hostSettings = []string{
		"HOME", "NETRC", "SSL_CERT_DIR", "SSL_CERT_FILE",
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
		_, sum, err := downloadToolchain(ctx, pin.Version, settings["GOMODCACHE"])
		if err != nil {
			return nil, err
		}
		pin.Sums = map[string]string{Host: sum}
	}
	root, err := store.Ensure(ctx, "go", cache.Key(pin.Version, pin.Sums[Host]), func(dir string) error {
		archive, sum, err := downloadToolchain(ctx, pin.Version, settings["GOMODCACHE"])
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

// hostGo runs the user's go command with the user's settings, outside any module.
func hostGo(ctx context.Context, toolchain string, args ...string) ([]byte, error) {
	program, err := exec.LookPath("go")
	if err != nil {
		return nil, fmt.Errorf("building from source needs Go: install it and put it on PATH (%w)", err)
	}
	env := append(os.Environ(), "GOTOOLCHAIN="+toolchain, "GOFLAGS=-mod=mod", "GOWORK=off", "GO111MODULE=on")
	return hosttool.Command{Argv: append([]string{program}, args...), Dir: "/", Env: env}.Run(ctx)
}

func readSettings(ctx context.Context) (settings map[string]string, err error) {
	out, err := hostGo(ctx, "local", append([]string{"env", "-json"}, goSettings...)...)
	if err == nil {
		err = json.Unmarshal(out, &settings)
	}
	return settings, err
}

func toolchainVersion(release string) string { return "v0.0.1-" + release + "." + Host }

func downloadToolchain(ctx context.Context, release, modCache string) (archive, sum string, err error) {
	archive = filepath.Join(modCache, "cache", "download", toolchainModule, "@v", toolchainVersion(release)+".zip")
	// Switching to a release downloads it, unless the host's own go is that release.
	for _, args := range [][]string{{"version"}, {"mod", "download", toolchainModule + "@" + toolchainVersion(release)}} {
		if _, missing := os.Stat(archive); missing == nil {
			break
		}
		if err := retry(ctx, func() error { _, err := hostGo(ctx, release, args...); return err }); err != nil {
			return "", "", fmt.Errorf("get %s: %w", release, explain(err))
		}
	}
	sum, err = dirhash.HashZip(archive, dirhash.Hash1)
	return archive, sum, err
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
