package gobuild

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/mod/module"

	"github.com/imgctl/imgctl/builder/internal/cache"
)

// Export downloads the toolchain and the modules that the jobs compile from. It maps their paths
// below a module proxy to the files.
func (t *Toolchain) Export(ctx context.Context, jobs []Job) (map[string]string, error) {
	archive, err := t.archive(ctx)
	if err != nil {
		return nil, err
	}
	files := map[string]string{toolchainPath(t.Pin.Version): archive}
	for _, job := range jobs {
		if err := t.download(ctx, job); err != nil {
			return nil, fmt.Errorf("download the modules of %s: %w", job.Name, explain(err))
		}
		// go.sum names all that go may read, and go has just downloaded what it does read.
		for _, name := range proxyPaths(string(job.workspace["go.sum"])) {
			source := filepath.Join(t.modules, name)
			if _, err := os.Stat(source); err == nil {
				files[name] = source
			} else if _, err := os.Stat(source + "hash"); err == nil {
				return nil, fmt.Errorf("the module cache has unpacked %s and lost the file; run `go clean -modcache`, and export again", name)
			}
		}
	}
	return files, nil
}

func (t *Toolchain) download(ctx context.Context, job Job) error {
	return cache.WithScratch(ctx, filepath.Join(t.cache.Dir(), "settle", job.Name), func(dir string) error {
		if err := t.prepare(ctx, job, dir); err != nil {
			return err
		}
		if _, err := t.listDeps(ctx, dir, job, nil, "{{.ImportPath}}"); err != nil || len(job.files) == 0 {
			return err
		}
		_, err := t.locate(ctx, dir, job.module)
		return err
	})
}

func proxyPaths(goSum string) (names []string) {
	for line := range strings.Lines(goSum) {
		fields := strings.Fields(line)
		if len(fields) != 3 {
			continue
		}
		version, onlyModFile := strings.CutSuffix(fields[1], "/go.mod")
		dir, dirErr := module.EscapePath(fields[0])
		version, versionErr := module.EscapeVersion(version)
		switch stem := path.Join(dir, "@v", version); {
		case dirErr != nil || versionErr != nil:
		case onlyModFile:
			names = append(names, stem+".mod")
		default:
			names = append(names, stem+".info", stem+".zip")
		}
	}
	return names
}
