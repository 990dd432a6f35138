// Package pxe has what a network boot needs besides the installer: iPXE, and a script for it.
package pxe

import (
	"fmt"
	"strings"

	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/internal/installer"
)

// Debian's builds of iPXE that drive the network card through the firmware, and where they lie.
const (
	BIOSLoader = "undionly.kpxe"
	UEFILoader = "snponly.efi"
	LoaderDir  = "/usr/lib/ipxe"
)

// Loaders maps each architecture to its loaders, by their parts in a manifest.
var Loaders = map[string]map[string]string{
	"amd64": {imagemeta.PartIPXEBIOS: BIOSLoader, imagemeta.PartIPXEUEFI: UEFILoader},
	"arm64": {imagemeta.PartIPXEUEFI: "ipxe-arm64.efi"},
}

// argsVariable lets a script that chains to ours add kernel arguments.
const argsVariable = "imgctl-args"

// CheckArgs refuses the kernel arguments that iPXE would take for its own syntax. It has no quoting.
func CheckArgs(args []string) error {
	for _, arg := range args {
		for word := range strings.FieldsSeq(arg) {
			if word == "||" || word == "&&" || word == ";" || word[0] == '#' || strings.Contains(word, "${") {
				return fmt.Errorf("iPXE would read the kernel argument %q as a part of its script: remove it from kernel.args, or build no pxe", arg)
			}
		}
	}
	return nil
}

// Script boots a kernel and an initrd that lie in its own folder. A UKI would not run under BIOS.
func Script(kernel, initrd string, args []string) ([]byte, error) {
	if err := CheckArgs(args); err != nil {
		return nil, err
	}
	// Under UEFI, kernels and iPXEs that lack the LoadFile2 protocol find the initrd only by its name.
	line := append([]string{"kernel", kernel, "initrd=initrd"}, args...)
	line = append(line, "BOOTIF=01-${netX/mac:hexhyp}", "${imgctl-folder}", "${"+argsVariable+"}")
	return []byte(strings.Join([]string{
		"#!ipxe",
		"# Boots imgctl's installer from this folder. To add kernel arguments, set " + argsVariable + " and chain to it.",
		"clear imgctl-folder",
		"isset ${cwduri} && set imgctl-folder " + installer.ServerArg + "=${cwduri} ||",
		"isset ${cwduri} || isset ${" + argsVariable + "} || goto too-old",
		"imgfree",
		strings.Join(line, " "),
		"initrd --name initrd " + initrd,
		"boot",
		"exit 1",
		"",
		":too-old",
		"echo This iPXE cannot tell which folder the script is in. Boot " + BIOSLoader + " or " + UEFILoader + " from there,",
		"echo or first run: set " + argsVariable + " " + installer.ServerArg + "=URL",
		"exit 1",
		"",
	}, "\n")), nil
}
