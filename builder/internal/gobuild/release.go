package gobuild

import (
	"archive/zip"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/mod/sumdb/dirhash"

	"github.com/imgctl/imgctl/builder/internal/cache"
	"github.com/imgctl/imgctl/profiles"
)

const (
	toolchainModule = "golang.org/toolchain"
	// toolchainModSum is the hash of that module's go.mod, which is the same one line in every release.
	toolchainModSum = "h1:8wlg68NqwW7eMnI1aABk/C2pDYXj8mrMY4TyRfiLeS0="
)

func toolchainVersion(release string) string { return "v0.0.1-" + release + "." + Host }

// toolchainPath is where a module proxy has a release.
func toolchainPath(release string) string {
	return toolchainModule + "/@v/" + toolchainVersion(release) + ".zip"
}

// archive returns the path of the release's zip file, which it has checked against the pin.
func (t *Toolchain) archive(ctx context.Context) (string, error) {
	archive, sum, err := t.findArchive(ctx)
	if err == nil && sum != t.Pin.Sums[Host] {
		err = fmt.Errorf("digest mismatch: %s is %s, and the lock pins %s\nRestore the lock if it was edited; otherwise remove %s and check GOPROXY",
			t.Pin.Version, sum, t.Pin.Sums[Host], archive)
	}
	return archive, err
}

func (t *Toolchain) findArchive(ctx context.Context) (archive, sum string, err error) {
	pin, release := t.Pin, t.Pin.Version
	missing := func() bool { _, err := os.Stat(archive); return err != nil }
	if archive = filepath.Join(t.cache.Bundle, cache.BundledModules, toolchainPath(release)); t.cache.Bundle == "" || missing() {
		archive = filepath.Join(t.modules, toolchainPath(release))
	}
	if missing() && t.cache.Offline {
		return "", "", fmt.Errorf("%s: %w", release, cache.ErrOffline)
	}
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
