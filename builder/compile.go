package builder

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/imgctl/imgctl/builder/internal/gobuild"
	"github.com/imgctl/imgctl/builder/internal/hosttool"
	"github.com/imgctl/imgctl/builder/internal/locking"
	"github.com/imgctl/imgctl/builder/internal/recipe"
	"github.com/imgctl/imgctl/internal/invalid"
	"github.com/imgctl/imgctl/internal/progress"
	"github.com/imgctl/imgctl/profiles"
)

const programsKind = "programs-v1"

// Program returns the path of one of a component's programs, as the profile's image holds it. It
// compiles the component unless the cache has it.
func (b *Builder) Program(ctx context.Context, profile *profiles.Profile, component, program string) (string, error) {
	book, lock, err := lockedRecipes(profile)
	if err != nil {
		return "", err
	}
	source := book.Sources.Components[component]
	if _, isWrapper := source.Wrappers[program]; !isWrapper && source.Programs[program] == "" {
		return "", invalid.Errorf("profile %s has no program %q in a component %q: images/components.yaml and images/parts list them",
			profile.Name, program, component)
	}
	// A program that the image holds only within a wrapper is compiled on its own.
	if slices.Contains(slices.Concat(slices.Collect(maps.Values(source.Wrappers))...), program) {
		source.Wrappers = nil
	}
	var compiled recipe.Compiled
	err = b.withCache(ctx, func() (err error) {
		compiled, err = b.compile(ctx, book.Arch, lock, gobuild.ComponentJob(component, source, lock.Components[component]))
		return err
	})
	if err != nil {
		return "", err
	}
	return filepath.Join(compiled[component], recipe.ProgramsDir, program), nil
}

// Kubeadm returns the path of the profile's kubeadm. It may be a program that goes by its argv[0].
func (b *Builder) Kubeadm(ctx context.Context, profile *profiles.Profile) (string, error) {
	if profile.Origin != profiles.OriginRelease {
		return b.Program(ctx, profile, recipe.Kubernetes, "kubernetes")
	}
	book, lock, err := lockedRecipes(profile)
	if err == nil {
		err = locking.CheckUpstream(book, profile, lock)
	}
	if err != nil {
		return "", err
	}
	address := book.Releases[recipe.Kubernetes].At(lock.Version(recipe.Kubernetes)).KubeadmFile().URL
	pin, pinned := lock.Downloads[address]
	if !pinned {
		return "", invalid.Errorf("profile %s replaces kubeadm, so upstream's is not pinned; leave out --static-pods", profile.Name)
	}
	var program string
	err = b.withCache(ctx, func() (err error) {
		program, err = locking.Executable(ctx, b.upstream, address, pin)
		return err
	})
	return program, err
}

func onArch(arch recipe.Arch, jobs []gobuild.Job) []gobuild.Job {
	for i := range jobs {
		jobs[i].Arch = arch.Name
	}
	return jobs
}

func componentJobs(book *recipe.Book, lock *profiles.Lock) (jobs []gobuild.Job) {
	for _, name := range slices.Sorted(maps.Keys(book.Sources.Components)) {
		jobs = append(jobs, gobuild.ComponentJob(name, book.Sources.Components[name], lock.Components[name]))
	}
	return jobs
}

// compile returns each job's folder in the cache, compiling those that it lacks. One runs at a
// time, because the go command uses every core.
func (b *Builder) compile(ctx context.Context, arch recipe.Arch, lock *profiles.Lock, jobs ...gobuild.Job) (recipe.Compiled, error) {
	pins := lock.Debian
	compilers := hosttool.Key(pins.Packages, slices.Concat(pins.Sets[recipe.CompilerSet].Resolved, pins.Sets[recipe.SysrootSet].Resolved))
	compiled := recipe.Compiled{}
	jobs = slices.DeleteFunc(onArch(arch, jobs), func(job gobuild.Job) (cached bool) {
		compiled[job.Name], cached = b.store.Cache.Lookup(programsKind, job.Key(lock.Go, compilers))
		return cached
	})
	if len(jobs) == 0 {
		return compiled, nil
	}

	var toolchain *gobuild.Toolchain
	err := b.report.Run("Get "+lock.Go.Version, func(*progress.Step) (err error) {
		toolchain, err = gobuild.Open(ctx, b.store.Cache, lock.Go)
		return err
	})
	if err != nil {
		return nil, err
	}
	for i, job := range jobs {
		var cc gobuild.CCompiler
		if job.CGO {
			if cc, err = b.cCompiler(ctx, arch, lock); err != nil {
				return nil, err
			}
		}
		title := fmt.Sprintf("Compile %s (%d of %d)", strings.TrimSpace(job.Name+" "+job.Version), i+1, len(jobs))
		err := b.report.Run(title, func(step *progress.Step) error {
			_, err := b.store.Cache.Ensure(ctx, programsKind, job.Key(lock.Go, compilers), func(dir string) error {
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

func (b *Builder) cCompiler(ctx context.Context, arch recipe.Arch, lock *profiles.Lock) (cc gobuild.CCompiler, err error) {
	cc.Arch = arch
	if cc.Compiler, err = b.install(ctx, lock, recipe.CompilerSet); err == nil {
		cc.Sysroot, err = b.install(ctx, lock, recipe.SysrootSet)
	}
	return cc, err
}
