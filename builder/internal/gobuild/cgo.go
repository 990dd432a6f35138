package gobuild

import (
	"os"
	"path/filepath"

	"al.essio.dev/pkg/shellescape"

	"github.com/imgctl/imgctl/builder/internal/hosttool"
	"github.com/imgctl/imgctl/builder/internal/recipe"
)

const (
	// wrapperDir leads PATH in a workspace. Go passes over folders that start with _.
	wrapperDir = "_bin"
	gccVersion = "14"
)

// CCompiler is the locked gcc, and the headers and libraries of the image's Debian. clang would
// not do: it refuses Ignition's C, which jumps past variables that have a cleanup function.
type CCompiler struct {
	Compiler, Sysroot hosttool.Root
	Arch              recipe.Arch
}

// install writes scripts that run the compiler, and returns the environment that makes go use them.
func (c CCompiler) install(workspace string) ([]string, error) {
	dir := filepath.Join(workspace, wrapperDir)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	target, gccDir := c.Arch.Triple, "gcc/"+c.Arch.Triple+"/"+gccVersion
	if c.Arch.Name != recipe.HostArch {
		gccDir = "gcc-cross/" + target + "/" + gccVersion
	}
	// gcc finds its parts by -B, and each of them must run through the loader too.
	scripts := map[string][]string{
		"cc1":      c.Compiler.Command("/usr/libexec/" + gccDir + "/cc1").Argv,
		"as":       c.Compiler.Command("/usr/bin/" + target + "-as").Argv,
		"collect2": c.Compiler.Command("/usr/bin/" + target + "-ld.bfd").Argv,
		"gcc": c.Compiler.Command("/usr/bin/"+target+"-gcc-"+gccVersion, "--sysroot="+c.Sysroot.Dir, "-fno-use-linker-plugin",
			"-B"+dir+"/", "-B"+c.Compiler.Dir+"/usr/lib/"+gccDir+"/", "-B"+c.Sysroot.Dir+"/usr/lib/"+target+"/").Argv,
	}
	for name, argv := range scripts {
		script := "#!/bin/sh\nexec " + shellescape.QuoteCommand(argv) + " \"$@\"\n"
		if err := os.WriteFile(filepath.Join(dir, name), []byte(script), 0o755); err != nil {
			return nil, err
		}
	}
	// Go's cache does not look at system headers, so the flags carry their identity.
	identity := "-DIMGCTL_" + c.Compiler.Key + "_" + c.Sysroot.Key
	return []string{"CC=gcc", "CGO_CFLAGS=-O2 " + identity, "CGO_LDFLAGS=-Wl,--build-id=none", "TMPDIR=" + dir}, nil
}
