package gobuild

import (
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/imgctl/imgctl/builder/internal/cache"
	"github.com/imgctl/imgctl/builder/internal/recipe"
	"github.com/imgctl/imgctl/profiles"
)

// Job is everything that decides the bytes of some programs, apart from the compilers.
type Job struct {
	Name, Version string
	// Arch is empty for the host's.
	Arch string
	// CGO says that the job needs a C compiler.
	CGO       bool
	workspace map[string][]byte
	packages  map[string]string
	flags     []string
	// files are patterns for what to keep from module.
	module string
	files  []string
	// omit lists the packages of module that its main.go is compiled without.
	omit []string
}

// ComponentJob compiles an upstream component as the lock pins it.
func ComponentJob(name string, component recipe.Component, pin profiles.Component) Job {
	stamps := map[string]string{}
	for variable, pattern := range component.Stamps {
		stamps[variable] = recipe.Expand(pattern, pin.Version, "")
	}
	workspace, _ := workspaceOf(component, pin.GoMod, pin.GoSum)
	programs := packages(component)
	for wrapper, replaced := range component.Wrappers {
		// As a package of the workspace's module, it would need every module listed in go.mod.
		file := "_" + wrapper + "/main.go"
		programs[wrapper], workspace[file] = file, component.WrapperSources[wrapper]
		maps.DeleteFunc(programs, func(program, _ string) bool { return slices.Contains(replaced, program) })
	}
	return Job{
		Name: name, Version: pin.Version, CGO: component.CGO,
		workspace: workspace, packages: programs, flags: buildFlags(component.Tags, stamps),
		module: component.Module, files: component.Files, omit: component.Omit,
	}
}

// workspaceOf also returns the lines that it adds to goMod.
func workspaceOf(component recipe.Component, goMod, goSum []string) (files map[string][]byte, replacements []string) {
	files, replacements = standInFiles(component)
	files["go.mod"] = []byte(strings.Join(slices.Concat(goMod, replacements), "\n") + "\n")
	files["go.sum"] = []byte(strings.Join(goSum, "\n") + "\n")
	files["main.go"] = component.MainSource
	return files, replacements
}

// SourceJob compiles the program in cmd/<name> of the module in source.
func SourceJob(name string, source fs.FS) (Job, error) {
	job := Job{Name: name, workspace: map[string][]byte{}, packages: map[string]string{name: "./cmd/" + name}, flags: buildFlags(nil, nil)}
	err := fs.WalkDir(source, ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.Name() == "testdata":
			err = fs.SkipDir
		case !entry.IsDir() && !strings.HasSuffix(path, "_test.go"):
			job.workspace[path], err = fs.ReadFile(source, path)
		}
		return err
	})
	return job, err
}

func buildFlags(tags []string, stamps map[string]string) []string {
	// The build ID would record where the C compiler lies.
	link := "-s -w -buildid="
	for _, variable := range slices.Sorted(maps.Keys(stamps)) {
		link += fmt.Sprintf(" -X '%s=%s'", variable, stamps[variable])
	}
	return []string{"-mod=readonly", "-trimpath", "-buildvcs=false", "-gcflags=all=-dwarf=false", "-ldflags=" + link, tagsFlag(tags)}
}

func tagsFlag(tags []string) string { return "-tags=" + strings.Join(tags, ",") }

func (j Job) isForeign() bool { return j.Arch != "" && j.Arch != recipe.HostArch }

// env is what the job adds to the toolchain's environment.
func (j Job) env() (env []string) {
	if j.isForeign() {
		env = append(env, "GOARCH="+j.Arch)
	}
	if j.CGO {
		env = append(env, "CGO_ENABLED=1")
	}
	return env
}

// Key names the job's result. compilers identifies the C compiler and its libraries.
func (j Job) Key(toolchain profiles.Toolchain, compilers string) string {
	inputs := slices.Concat([]string{toolchain.Version, toolchain.Sums[Host], j.module}, j.flags, j.files, j.omit)
	if j.isForeign() {
		inputs = append(inputs, j.Arch)
	}
	if j.CGO {
		inputs = append(inputs, compilers)
	}
	for _, name := range slices.Sorted(maps.Keys(j.packages)) {
		inputs = append(inputs, name, j.packages[name])
	}
	for _, name := range slices.Sorted(maps.Keys(j.workspace)) {
		inputs = append(inputs, name, string(j.workspace[name]))
	}
	return cache.Key(inputs...)
}
