package builder

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/imgctl/imgctl/builder/internal/gobuild"
	"github.com/imgctl/imgctl/builder/internal/hosttool"
	"github.com/imgctl/imgctl/builder/internal/recipe"
	"github.com/imgctl/imgctl/internal/progress"
)

const programsKind = "programs-v1"

// compile returns every component's folder in the cache, compiling those that it lacks. One runs at
// a time, because the go command uses every core.
func (a *assembly) compile(ctx context.Context) (recipe.Compiled, error) {
	jobs := []gobuild.Job{a.firstbootd}
	for _, name := range slices.Sorted(maps.Keys(a.book.Sources.Components)) {
		jobs = append(jobs, gobuild.ComponentJob(name, a.book.Sources.Components[name], a.lock.Components[name]))
	}
	pins := a.lock.Debian
	compilers := hosttool.Key(pins.Packages, slices.Concat(pins.Sets[recipe.CompilerSet].Resolved, pins.Sets[recipe.SysrootSet].Resolved))
	compiled := recipe.Compiled{}
	jobs = slices.DeleteFunc(jobs, func(job gobuild.Job) (cached bool) {
		compiled[job.Name], cached = a.store.Cache.Lookup(programsKind, job.Key(a.lock.Go, compilers))
		return cached
	})
	if len(jobs) == 0 {
		return compiled, nil
	}

	var toolchain *gobuild.Toolchain
	err := a.report.Run("Get "+a.lock.Go.Version, func(*progress.Step) (err error) {
		toolchain, err = gobuild.Open(ctx, a.store.Cache, a.lock.Go)
		return err
	})
	if err != nil {
		return nil, err
	}
	for i, job := range jobs {
		var cc gobuild.CCompiler
		if job.CGO {
			if cc, err = a.cCompiler(ctx); err != nil {
				return nil, err
			}
		}
		title := fmt.Sprintf("Compile %s (%d of %d)", strings.TrimSpace(job.Name+" "+job.Version), i+1, len(jobs))
		err := a.report.Run(title, func(step *progress.Step) error {
			_, err := a.store.Cache.Ensure(ctx, programsKind, job.Key(a.lock.Go, compilers), func(dir string) error {
				return toolchain.Compile(ctx, job, cc, dir, step)
			})
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return compiled, nil
}

func (a *assembly) cCompiler(ctx context.Context) (cc gobuild.CCompiler, err error) {
	if cc.Compiler, err = a.install(ctx, a.lock, recipe.CompilerSet); err == nil {
		cc.Sysroot, err = a.install(ctx, a.lock, recipe.SysrootSet)
	}
	return cc, err
}
