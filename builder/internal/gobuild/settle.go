package gobuild

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"go/parser"
	"go/token"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/imgctl/imgctl/builder/internal/cache"
	"github.com/imgctl/imgctl/builder/internal/recipe"
	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/profiles"
)

// packages maps a component's programs to their import paths.
func packages(component recipe.Component) map[string]string {
	paths := map[string]string{}
	for program, dir := range component.Programs {
		paths[program] = path.Join(component.Module, dir)
		if component.Main != "" || len(component.Omit) > 0 && dir == "." {
			paths[program] = "."
		}
	}
	return paths
}

// Imports is a digest of what decides which modules a component needs.
func Imports(component recipe.Component) (string, error) {
	inputs := slices.Concat(slices.Sorted(maps.Values(packages(component))), component.Tags, component.Omit)
	if component.Main != "" {
		file, err := parser.ParseFile(token.NewFileSet(), "main.go", component.MainSource, parser.ImportsOnly)
		if err != nil {
			return "", err
		}
		for _, spec := range file.Imports {
			inputs = append(inputs, spec.Path.Value)
		}
	}
	return cache.Key(inputs...), nil
}

// Settle pins a component at a version, with the dependencies that its own go.mod asks for. It starts
// from like, the go.mod of another pin of that version, if there is one: Go's cache serves both only
// if they select the same modules.
func (t *Toolchain) Settle(ctx context.Context, name string, component recipe.Component, version string, like []string) (profiles.Component, error) {
	pin := profiles.Component{Module: component.Module, Version: version}
	err := cache.WithScratch(ctx, filepath.Join(t.cache.Dir(), "settle", name), func(dir string) error {
		goMod := like
		if len(like) == 0 {
			start, err := t.startingModFile(ctx, dir, name, component.Module, version)
			if err != nil {
				return err
			}
			goMod = []string{string(start)}
		}
		workspace, replacements := workspaceOf(component, goMod, nil)
		if err := writeFiles(dir, workspace); err != nil {
			return err
		}
		if err := t.trimMain(ctx, dir, component.Module, component.Omit); err != nil {
			return err
		}
		// Unlike tidy, this passes over tests and other systems, whose modules no build needs.
		arches, err := recipe.Arches()
		for _, arch := range arches {
			list := t.command(dir, append([]string{"list", "-mod=mod", "-deps", tagsFlag(component.Tags)}, slices.Sorted(maps.Values(packages(component)))...)...)
			list.Env = append(list.Env, Job{Arch: arch, CGO: component.CGO}.env()...)
			if err == nil {
				err = retry(ctx, func() error { _, err := list.Run(ctx); return err })
			}
		}
		if err != nil {
			return err
		}
		var modErr, sumErr, importsErr error
		pin.GoMod, modErr = readLines(filepath.Join(dir, "go.mod"))
		pin.GoMod = slices.DeleteFunc(pin.GoMod, func(line string) bool { return slices.Contains(replacements, line) })
		pin.GoSum, sumErr = readLines(filepath.Join(dir, "go.sum"))
		pin.Imports, importsErr = Imports(component)
		return errors.Join(modErr, sumErr, importsErr)
	})
	if err != nil {
		return pin, fmt.Errorf("pin %s %s: %w", name, version, explain(err))
	}
	return pin, nil
}

type moduleInfo struct{ Dir, GoMod string }

func (t *Toolchain) locate(ctx context.Context, dir, module string) (info moduleInfo, err error) {
	err = retry(ctx, func() error {
		out, err := t.command(dir, "list", "-m", "-json", module).Run(ctx)
		if err != nil {
			return err
		}
		return json.Unmarshal(out, &info)
	})
	return info, err
}

// startingModFile requires the module and repeats its replacements, which Go applies only in a main module.
func (t *Toolchain) startingModFile(ctx context.Context, dir, name, module, version string) ([]byte, error) {
	file := new(modfile.File)
	if err := file.AddModuleStmt(imagemeta.Registry + "/" + name); err != nil {
		return nil, err
	}
	// An empty module keeps go from using a go.mod in a folder above.
	if err := writeFiles(dir, map[string][]byte{"go.mod": modfile.Format(file.Syntax)}); err != nil {
		return nil, err
	}
	info, err := t.locate(ctx, dir, module+"@"+version)
	if err != nil {
		return nil, err
	}
	data, err := os.ReadFile(info.GoMod)
	if err != nil {
		return nil, err
	}
	upstream, err := modfile.Parse(info.GoMod, data, nil)
	if err != nil {
		return nil, err
	}
	// The go line also picks the runtime defaults that upstream tested with.
	errs := []error{file.AddGoStmt(upstream.Go.Version), file.AddRequire(module, version)}
	for _, setting := range upstream.Godebug {
		errs = append(errs, file.AddGodebug(setting.Key, setting.Value))
	}
	for _, replace := range upstream.Replace {
		switch {
		case replace.New.Version != "":
			errs = append(errs, file.AddReplace(replace.Old.Path, replace.Old.Version, replace.New.Path, replace.New.Version))
		case strings.HasPrefix(replace.New.Path, "./staging/"):
			// Kubernetes 1.x.y publishes its staging folders as modules at 0.x.y.
			errs = append(errs, file.AddReplace(replace.Old.Path, "", replace.Old.Path, "v0"+strings.TrimPrefix(version, "v1")))
		}
	}
	return modfile.Format(file.Syntax), errors.Join(errs...)
}

func readLines(path string) (lines []string, err error) {
	data, err := os.ReadFile(path)
	for line := range strings.Lines(string(data)) {
		if line = strings.TrimSpace(strings.TrimSuffix(line, "// indirect\n")); line != "" {
			lines = append(lines, line)
		}
	}
	return lines, err
}
