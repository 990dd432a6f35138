// Package kmod indexes and selects kernel modules.
package kmod

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/imgctl/imgctl/builder/internal/cache"
	"github.com/imgctl/imgctl/builder/internal/hosttool"
	"github.com/imgctl/imgctl/builder/internal/tree"
)

const modulesDir = "/usr/lib/modules"

// Release returns the release of the one kernel in root.
func Release(root *tree.Tree) (string, error) {
	kernels := root.Glob(modulesDir + "/*/modules.order")
	if len(kernels) != 1 {
		return "", fmt.Errorf("an image holds one kernel, and the packages bring %d: remove the profile's linux-image packages", len(kernels))
	}
	return path.Base(path.Dir(kernels[0])), nil
}

// Dir is the folder of a kernel's modules.
func Dir(release string) string { return modulesDir + "/" + release }

// Indexer runs the locked depmod.
type Indexer struct {
	Cache *cache.Cache
	Tools hosttool.Root
}

// Depmod adds the module index to root.
func (x Indexer) Depmod(ctx context.Context, root *tree.Tree, release string) error {
	modules, err := root.Pick(Dir(release) + "/**")
	if err != nil {
		return err
	}
	digest, err := modules.Key(x.Cache.Holds)
	if err != nil {
		return err
	}
	dir, err := x.Cache.Ensure(ctx, "depmod", cache.Key(x.Tools.Key, digest), func(dir string) error {
		scratch := filepath.Join(dir, "scratch")
		if err := errors.Join(os.Mkdir(scratch, 0o755), modules.Extract(scratch)); err != nil {
			return err
		}
		// The empty config keeps the host's /etc/depmod.d out.
		depmod := x.Tools.Command("/usr/sbin/depmod", "--basedir", scratch, "--moduledir", modulesDir, "--outdir", dir, "--config", os.DevNull, release)
		if _, err := depmod.Run(ctx); err != nil {
			return err
		}
		return os.RemoveAll(scratch)
	})
	if err != nil {
		return err
	}
	return root.AddFS("/", os.DirFS(dir))
}

// Index says where modules are and what they need.
type Index struct {
	dir string
	// files and needs are keyed by module name. A built-in module has no file.
	files   map[string]string
	needs   map[string][]string
	aliases map[string][]string
}

// ReadIndex reads what Depmod wrote.
func ReadIndex(root *tree.Tree, release string) (*Index, error) {
	index := &Index{dir: Dir(release), files: map[string]string{}, needs: map[string][]string{}, aliases: map[string][]string{}}
	readers := map[string]func(fields []string){
		"modules.builtin": func(fields []string) { index.files[nameOf(fields[0])] = "" },
		"modules.dep": func(fields []string) {
			name := nameOf(fields[0])
			index.files[name] = strings.TrimSuffix(fields[0], ":")
			index.needs[name] = append(index.needs[name], fields[1:]...)
		},
		// softdep NAME pre: A B post: C
		"modules.softdep": func(fields []string) {
			index.needs[nameOf(fields[1])] = append(index.needs[nameOf(fields[1])], fields[2:]...)
		},
		// alias PATTERN NAME
		"modules.alias": func(fields []string) {
			index.aliases[nameOf(fields[1])] = append(index.aliases[nameOf(fields[1])], fields[2])
		},
	}
	for file, read := range readers {
		data, err := root.ReadFile(index.dir + "/" + file)
		if err != nil {
			return nil, err
		}
		for line := range strings.Lines(string(data)) {
			if fields := strings.Fields(line); len(fields) > 0 && fields[0] != "#" {
				read(fields)
			}
		}
	}
	return index, nil
}

// nameOf returns the name that the kernel knows a module or its file by.
func nameOf(module string) string {
	name, _, _ := strings.Cut(path.Base(module), ".ko")
	return strings.ReplaceAll(name, "-", "_")
}

// Has reports whether modprobe would know the name.
func (i *Index) Has(name string) bool {
	_, ok := i.files[nameOf(name)]
	return ok || len(i.aliases[nameOf(name)]) > 0
}

// Select returns the files, below the kernel's folder, that keep accepts.
func (i *Index) Select(keep func(file string) bool) (files []string) {
	for _, file := range i.files {
		if file != "" && keep(file) {
			files = append(files, file)
		}
	}
	return files
}

// Closure returns the paths of the modules, given by name or file, and of all that they need.
func (i *Index) Closure(modules []string) map[string]bool {
	paths, seen := map[string]bool{}, map[string]bool{}
	var visit func(modules []string)
	visit = func(modules []string) {
		for _, module := range modules {
			name := nameOf(module)
			if seen[name] {
				continue
			}
			seen[name] = true
			if file := i.files[name]; file != "" {
				paths[i.dir+"/"+file] = true
			}
			visit(i.needs[name])
			visit(i.aliases[name])
		}
	}
	visit(modules)
	return paths
}
