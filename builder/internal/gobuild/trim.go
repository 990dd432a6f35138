package gobuild

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
)

// trimMain makes the module's main.go that of the workspace, without some of its imports. Go takes
// no overlay for a file of a module.
func (t *Toolchain) trimMain(ctx context.Context, workspace, module string, omit []string) error {
	if len(omit) == 0 {
		return nil
	}
	info, err := t.fetchModule(ctx, workspace, module)
	if err != nil {
		return err
	}
	source, err := os.ReadFile(filepath.Join(info.Dir, "main.go"))
	if err == nil {
		source, err = withoutImports(source, module, omit)
	}
	if err != nil {
		return err
	}
	return writeFiles(workspace, map[string][]byte{"main.go": source})
}

// withoutImports leaves their lines empty, so that stack traces match upstream's source.
func withoutImports(source []byte, module string, omit []string) ([]byte, error) {
	for _, dir := range omit {
		before, after, found := bytes.Cut(source, fmt.Appendf(nil, "\t_ %q\n", path.Join(module, dir)))
		if !found {
			return nil, fmt.Errorf("its main.go has no blank import of %s: take that out of the recipe's omit", dir)
		}
		source = bytes.Join([][]byte{before, after}, []byte("\n"))
	}
	return source, nil
}
