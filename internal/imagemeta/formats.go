package imagemeta

// The formats that hold the installer.
const (
	FormatISO = "iso"
	FormatPXE = "pxe"
)

// FormatUpdate is the file that upgrades a running node.
const FormatUpdate = "update"

// The formats of a manifest's documents.
const (
	FormatCycloneDX  = "cyclonedx"
	FormatSPDX       = "spdx"
	FormatProvenance = "provenance"
	FormatEnrolment  = "enrolment"
)

// The parts of FormatPXE.
const (
	PartUKI    = "uki"
	PartKernel = "kernel"
	PartInitrd = "initrd"
	PartRoot   = "root"
	PartScript = "script"
	// PartIPXEBIOS and PartIPXEUEFI are iPXE itself, for firmware to load.
	PartIPXEBIOS = "ipxe-bios"
	PartIPXEUEFI = "ipxe-uefi"
)

// HasInstaller reports whether a format boots the installer rather than being a disk.
func HasInstaller(format string) bool { return format == FormatISO || format == FormatPXE }
