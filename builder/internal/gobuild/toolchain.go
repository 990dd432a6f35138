// Package gobuild pins and compiles Go programs, with the lock's Go release and nothing of the
// host's settings but where modules come from and where they are cached.
package gobuild

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/imgctl/imgctl/builder/internal/cache"
	"github.com/imgctl/imgctl/builder/internal/hosttool"
	"github.com/imgctl/imgctl/builder/internal/recipe"
	"github.com/imgctl/imgctl/profiles"
)

// Host names the build host in a lock's toolchain sums.
const Host = "linux-" + recipe.HostArch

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
	// modules is where Go keeps its downloads, laid out as a proxy.
	root, modules string
	env           []string
}

// Open gets a Go release through the host's go command. If the pin has no sums yet, the one that
// Go's checksum database vouches for is filled in.
func Open(ctx context.Context, store *cache.Cache, pin profiles.Toolchain) (*Toolchain, error) {
	settings, err := readSettings(ctx)
	if err != nil {
		return nil, err
	}
	useBundle(settings, store)
	t := &Toolchain{Pin: pin, cache: store, modules: filepath.Join(settings["GOMODCACHE"], "cache", "download")}
	if len(pin.Sums) == 0 {
		_, sum, err := t.findArchive(ctx)
		if err != nil {
			return nil, err
		}
		t.Pin.Sums = map[string]string{Host: sum}
	}
	t.root, err = store.Ensure(ctx, "go", cache.Key(pin.Version, t.Pin.Sums[Host]), func(dir string) error {
		archive, err := t.archive(ctx)
		if err != nil {
			return err
		}
		return unzipToolchain(archive, pin.Version, dir)
	})
	if err != nil {
		return nil, err
	}
	env := []string{"GOENV=off", "GOTOOLCHAIN=local", "GOWORK=off", "GOOS=linux", "GOARCH=" + recipe.HostArch, "GOAMD64=v1", "CGO_ENABLED=0"}
	// Collecting garbage less often saves time on large packages. The limit holds back the linker.
	env = append(env, "GOGC=400", "GOMEMLIMIT=3GiB")
	for _, name := range goSettings {
		env = append(env, name+"="+settings[name])
	}
	for _, name := range hostSettings {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	t.env = env
	return t, nil
}

// useBundle makes a bundle the first module proxy, and offline the only one. go.sum vouches for its files.
func useBundle(settings map[string]string, store *cache.Cache) {
	if store.Offline {
		settings["GOPROXY"], settings["GOSUMDB"], settings["GONOPROXY"], settings["GOPRIVATE"] = "off", "off", "", ""
	}
	if store.Bundle != "" {
		folder := url.URL{Scheme: "file", Path: filepath.Join(store.Bundle, cache.BundledModules)}
		settings["GOPROXY"] = strings.ReplaceAll(folder.String(), ",", "%2C") + "," + settings["GOPROXY"]
	}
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
