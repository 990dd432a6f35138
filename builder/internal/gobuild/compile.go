package gobuild

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/imgctl/imgctl/builder/internal/cache"
	"github.com/imgctl/imgctl/builder/internal/hosttool"
	"github.com/imgctl/imgctl/builder/internal/recipe"
	"github.com/imgctl/imgctl/internal/progress"
)

// Compile writes the job's programs and files to dir. cc is used only by jobs that need one.
func (t *Toolchain) Compile(ctx context.Context, job Job, cc CCompiler, dir string, step *progress.Step) error {
	workspace := filepath.Join(dir, "workspace")
	if err := t.compile(ctx, job, cc, workspace, dir, step); err != nil {
		if t.cache.Offline && unavailable.MatchString(err.Error()) {
			return fmt.Errorf("compile %s: %w\nA Go module is missing: %w", job.Name, err, cache.ErrOffline)
		}
		return fmt.Errorf("compile %s: %w", job.Name, explain(err))
	}
	return os.RemoveAll(workspace)
}

func (t *Toolchain) prepare(ctx context.Context, job Job, workspace string) error {
	if err := writeFiles(workspace, job.workspace); err != nil {
		return err
	}
	return t.trimMain(ctx, workspace, job.module, job.omit)
}

func (t *Toolchain) compile(ctx context.Context, job Job, cc CCompiler, workspace, dir string, step *progress.Step) error {
	if err := t.prepare(ctx, job, workspace); err != nil {
		return err
	}
	var env []string
	if job.CGO {
		var err error
		if env, err = cc.install(workspace); err != nil {
			return err
		}
	}
	counter := &packageCounter{step: step, weights: map[string]int64{}}
	// Listing downloads the modules, and tells which packages Go's own cache lacks.
	stale, err := t.listDeps(ctx, workspace, job, env, "{{if .Stale}}{{.ImportPath}} {{len .Deps}}{{end}}")
	if err != nil {
		return err
	}
	counter.expect(stale)
	step.Expect(linkWeight * int64(len(job.packages)))
	for _, program := range slices.Sorted(maps.Keys(job.packages)) {
		build := t.jobCommand(workspace, job, env, "build", "-v", "-o", filepath.Join(dir, recipe.ProgramsDir, program), job.packages[program])
		build.Progress = counter.count
		if _, err := build.Run(ctx); err != nil {
			return err
		}
		step.Advance(linkWeight)
	}
	if len(job.files) == 0 {
		return nil
	}
	info, err := t.locate(ctx, workspace, job.module)
	if err != nil {
		return err
	}
	return copyMatches(info.Dir, job.files, filepath.Join(dir, recipe.FilesDir))
}

func (t *Toolchain) jobCommand(workspace string, job Job, env []string, verb string, args ...string) hosttool.Command {
	command := t.command(workspace, slices.Concat([]string{verb}, job.flags, args)...)
	command.Env = slices.Concat(command.Env, job.env(), env)
	return command
}

// listDeps downloads what the job imports, and returns a line in format for each package.
func (t *Toolchain) listDeps(ctx context.Context, workspace string, job Job, env []string, format string) (lines string, err error) {
	// go takes a file only on its own.
	lists := [][]string{nil}
	for _, name := range slices.Sorted(maps.Values(job.packages)) {
		if filepath.Ext(name) == ".go" {
			lists = append(lists, []string{name})
		} else {
			lists[0] = append(lists[0], name)
		}
	}
	for _, names := range lists {
		list := t.jobCommand(workspace, job, env, "list", append([]string{"-deps", "-f", format}, names...)...)
		list.Progress = isDownload
		err := retry(ctx, func() error {
			out, err := list.Run(ctx)
			lines += string(out)
			return err
		})
		if err != nil {
			return "", err
		}
	}
	return lines, nil
}

func isDownload(line string) bool { return strings.HasPrefix(line, "go: downloading ") }

// A package takes a fixed time to compile and more for all that it imports. In these units a link
// takes about as long as linkWeight.
const (
	packageWeight = 100
	linkWeight    = 10000
)

// packageCounter turns the package names that `go build -v` prints into progress.
type packageCounter struct {
	step    *progress.Step
	weights map[string]int64
}

func (c *packageCounter) expect(listing string) {
	for line := range strings.Lines(listing) {
		var name string
		var imports int64
		if _, err := fmt.Sscan(line, &name, &imports); err == nil && c.weights[name] == 0 {
			c.weights[name] = packageWeight + imports
			c.step.Expect(c.weights[name])
		}
	}
}

func (c *packageCounter) count(line string) bool {
	weight, isPackage := c.weights[line]
	c.step.Advance(weight)
	return isPackage || isDownload(line)
}

// writeFiles writes the files that are not nil.
func writeFiles(dir string, files map[string][]byte) error {
	for name, data := range files {
		if data == nil {
			continue
		}
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, data, 0o644)); err != nil {
			return err
		}
	}
	return nil
}

func copyMatches(from string, patterns []string, to string) error {
	for _, pattern := range patterns {
		names, err := doublestar.Glob(os.DirFS(from), pattern, doublestar.WithFilesOnly(), doublestar.WithFailOnIOErrors())
		if err != nil {
			return err
		}
		if len(names) == 0 {
			return fmt.Errorf("the module has no %s", pattern)
		}
		for _, name := range names {
			data, err := os.ReadFile(filepath.Join(from, name))
			if err == nil {
				err = writeFiles(to, map[string][]byte{name: data})
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}
