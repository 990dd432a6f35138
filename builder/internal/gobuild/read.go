package gobuild

import (
	"context"
	"os"
	"path/filepath"

	"github.com/imgctl/imgctl/builder/internal/cache"
	"github.com/imgctl/imgctl/builder/internal/recipe"
	"github.com/imgctl/imgctl/profiles"
)

// ReadFile returns a file of a pinned module, and compiles nothing.
func (t *Toolchain) ReadFile(ctx context.Context, name string, pin profiles.Component, file string) (data []byte, err error) {
	err = cache.WithScratch(ctx, filepath.Join(t.cache.Dir(), "settle", name), func(dir string) error {
		// With the pin's go.sum, go checks what it downloads.
		if err := writeFiles(dir, ComponentJob(name, recipe.Component{}, pin).workspace); err != nil {
			return err
		}
		info, err := t.fetchModule(ctx, dir, pin.Module)
		if err != nil {
			return explain(err)
		}
		data, err = os.ReadFile(filepath.Join(info.Dir, file))
		return err
	})
	return data, err
}

// fetchModule does without -json, which would move the reason for a failure to stdout.
func (t *Toolchain) fetchModule(ctx context.Context, workspace, module string) (moduleInfo, error) {
	err := retry(ctx, func() error { _, err := t.command(workspace, "mod", "download", module).Run(ctx); return err })
	if err != nil {
		return moduleInfo{}, err
	}
	return t.locate(ctx, workspace, module)
}
