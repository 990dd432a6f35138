package gobuild

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/imgctl/imgctl/builder/internal/hosttool"
)

const (
	// wrapperDir leads PATH in a workspace. Go passes over folders that start with _.
	wrapperDir = "_bin"
	llvmDir    = "/usr/lib/llvm-19"
)

// CCompiler is the locked clang and lld, and the headers and libraries of the image's Debian.
type CCompiler struct{ Compiler, Sysroot hosttool.Root }

// install writes scripts that run the compiler, and returns the environment that makes go use them.
func (c CCompiler) install(workspace string) ([]string, error) {
	dir := filepath.Join(workspace, wrapperDir)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	wrappers := map[string]hosttool.Command{
		"ld.lld": c.Compiler.Command(llvmDir+"/bin/lld", "-flavor", "gnu"),
		// Under a loader clang cannot find itself, so it is told where its parts are.
		"clang": c.Compiler.Command(llvmDir+"/bin/clang", "--target=x86_64-linux-gnu", "-no-canonical-prefixes", "-fintegrated-cc1",
			"-resource-dir", c.Compiler.Dir+llvmDir+"/lib/clang/19", "--sysroot", c.Sysroot.Dir,
			"--ld-path="+filepath.Join(dir, "ld.lld"), "-Qunused-arguments"),
	}
	for name, command := range wrappers {
		script := "#!/bin/sh\nexec"
		for _, arg := range command.Argv {
			script += " '" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
		}
		if err := os.WriteFile(filepath.Join(dir, name), []byte(script+" \"$@\"\n"), 0o755); err != nil {
			return nil, err
		}
	}
	// Go's cache does not look at system headers, so the flags carry their identity.
	identity := "-DIMGCTL_" + c.Compiler.Key + "_" + c.Sysroot.Key
	return []string{"CGO_ENABLED=1", "CC=clang", "CGO_CFLAGS=-O2 " + identity, "CGO_LDFLAGS=-Wl,--build-id=none", "TMPDIR=" + dir}, nil
}
