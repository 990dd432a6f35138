package profiles

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/imgctl/imgctl/internal/yamlfile"
)

const (
	minSlotSize = 4 << 30
	maxSlotSize = 1 << 40
)

var (
	namePattern    = regexp.MustCompile(`^[a-z0-9]([-._a-z0-9]{0,61}[a-z0-9])?$`)
	versionPattern = regexp.MustCompile(`^v?1(\.(0|[1-9][0-9]{0,2})){1,2}$`)
	// Debian Policy, section 5.6.1.
	packagePattern = regexp.MustCompile(`^[a-z0-9][-+.a-z0-9]+$`)
	modulePattern  = regexp.MustCompile(`^[A-Za-z0-9][-_A-Za-z0-9]{0,54}$`)
	// The kernel splits its command line at spaces outside double quotes.
	argPattern = regexp.MustCompile(`^([!#-~]|"[ !#-~]*")+$`)
)

// ownedArgs choose, verify or start the root, or decide on Ignition's one run. The kernel takes -
// and _ in a name as the same, and systemd takes an rd. prefix; both are folded before the lookup.
var ownedArgs = []string{
	"root", "roothash", "rootfstype", "rootflags", "ro", "rw", "init", "rdinit",
	"usrhash", "mount.usr", "mount.usrfstype", "mount.usrflags",
	"systemd.verity", "systemd.verity_root_data", "systemd.verity_root_hash", "systemd.verity_root_options",
	"systemd.verity_usr_data", "systemd.verity_usr_hash", "systemd.verity_usr_options",
	"systemd.volatile", "systemd.machine_id", "ignition.firstboot",
}

func (l *layer) check(doc *yamlfile.Document) {
	if l.Name == "" {
		doc.Faultf("name", "missing; give the profile a name, such as prod")
	} else if !namePattern.MatchString(l.Name) {
		doc.Faultf("name", "must be 1 to 63 lower-case letters and digits, with - . or _ between them, such as prod-1: it names the image's files")
	}
	if l.Extends == "" && l.path != "" {
		doc.Faultf("extends", "missing; name a shipped profile (%s) or another profile's file", strings.Join(Names(), ", "))
	}
	if l.Kubernetes != "" && !versionPattern.MatchString(l.Kubernetes) {
		doc.Faultf("kubernetes", "%s is not a version; write a minor such as 1.36, or a patch such as 1.36.3", yamlfile.Quote(l.Kubernetes))
	}
	if !slices.Contains([]string{"", OriginSource, OriginRelease}, l.Origin) {
		doc.Faultf("origin", "must be %s or %s", OriginSource, OriginRelease)
	}
	if size := l.SlotSize; size != nil && (*size < minSlotSize || *size > maxSlotSize) {
		doc.Faultf("slotSize", "must be from %s to %s", yamlfile.Size(minSlotSize), yamlfile.Size(maxSlotSize))
	}
	checkEach(doc, "packages", l.Packages, packagePattern, "a Debian package's name; give one lower-case name per entry, with no version, such as nvme-cli")
	checkEach(doc, "kernel.modules", l.Kernel.Modules, modulePattern, "a module's name; give one per entry, with no .ko or options, such as vfio_pci")
	l.checkComponents(doc)
	l.checkVersions(doc)
	l.checkImages(doc)
	l.checkArgs(doc)
	l.checkFiles(doc)
	l.checkDownloads(doc)
}

func checkEach(doc *yamlfile.Document, list string, values []string, pattern *regexp.Regexp, want string) {
	for i, value := range values {
		if !pattern.MatchString(value) {
			doc.Faultf(fmt.Sprintf("%s[%d]", list, i), "%s is not %s", yamlfile.Quote(value), want)
		}
	}
}

// checkArgs does not quote values: an argument can hold a URL with a token in it.
func (l *layer) checkArgs(doc *yamlfile.Document) {
	for i, arg := range l.Kernel.Args {
		field := fmt.Sprintf("kernel.args[%d]", i)
		name, _, _ := strings.Cut(strings.ReplaceAll(arg, `"`, ""), "=")
		switch {
		case !argPattern.MatchString(arg):
			doc.Faultf(field, `must be one argument in printable ASCII; give each its own entry, and write a value with spaces as name="a b"`)
		case name == "--":
			doc.Faultf(field, "-- would hide the arguments after it from the kernel; remove it")
		case slices.Contains(ownedArgs, strings.TrimPrefix(strings.ReplaceAll(name, "-", "_"), "rd.")):
			doc.Faultf(field, "%s is imgctl's to set: the verified root and the first boot depend on it; remove it", name)
		}
	}
}
