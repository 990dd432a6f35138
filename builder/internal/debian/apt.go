package debian

import (
	"io/fs"
	"regexp"
	"slices"
	"strings"
)

var (
	debianSuite    = regexp.MustCompile(`^(buster|bullseye|bookworm|trixie|forky|duke|sid|(old)*stable|testing|unstable)(-security)?$`)
	debianPath     = regexp.MustCompile(`/debian(-[a-z-]+)?$`)
	sourceLine     = regexp.MustCompile(`(?m)^\s*deb\s+(?:\[[^\]]*\]\s+)?(\S+)\s+(\S+)([^#\n]*)`)
	noExpiryChecks = regexp.MustCompile(`(?im)^[^#/\n]*Check-(Valid-Until|Date)\s+"?(false|no|0)\b`)
)

// AptSettings is what imgctl follows of the host's apt configuration.
type AptSettings struct {
	// Mirrors is keyed by archive.
	Mirrors map[string]string
	// IgnoreExpiry is set where apt accepts release files that are past their date.
	IgnoreExpiry bool
}

// ReadApt reads a folder laid out like /etc/apt. Hosts without one have no settings.
func ReadApt(apt fs.FS) AptSettings {
	settings := AptSettings{Mirrors: map[string]string{}}
	for _, text := range readAll(apt, "sources.list", "sources.list.d/*.list") {
		for _, line := range sourceLine.FindAllStringSubmatch(text, -1) {
			settings.consider(line[1], line[2], line[3])
		}
	}
	for _, text := range readAll(apt, "sources.list.d/*.sources") {
		settings.considerParagraphs(text)
	}
	settings.IgnoreExpiry = slices.ContainsFunc(readAll(apt, "apt.conf", "apt.conf.d/*"), noExpiryChecks.MatchString)
	return settings
}

func (s AptSettings) considerParagraphs(text string) {
	// A file that apt cannot read either is no reason to stop: the next source will do.
	_ = readParagraphs(strings.NewReader(text), func(fields map[string]string) {
		if fields["Enabled"] == "no" || !slices.Contains(strings.Fields(fields["Types"]), "deb") {
			return
		}
		for address := range strings.FieldsSeq(fields["URIs"]) {
			for suite := range strings.FieldsSeq(fields["Suites"]) {
				s.consider(address, suite, fields["Components"])
			}
		}
	})
}

// consider takes the first source of each archive that is Debian's own rather than a vendor's.
func (s AptSettings) consider(address, suite, components string) {
	address = strings.TrimRight(address, "/")
	if !isHTTP(address) || !debianPath.MatchString(address) || !debianSuite.MatchString(suite) ||
		!slices.Contains(strings.Fields(components), "main") {
		return
	}
	archive := MainArchive
	if strings.HasSuffix(suite, "-security") {
		archive = SecurityArchive
	}
	if s.Mirrors[archive] == "" {
		s.Mirrors[archive] = address
	}
}

func readAll(fsys fs.FS, patterns ...string) (texts []string) {
	for _, pattern := range patterns {
		names, _ := fs.Glob(fsys, pattern) // The patterns are well formed.
		for _, name := range names {
			if data, err := fs.ReadFile(fsys, name); err == nil {
				texts = append(texts, string(data))
			}
		}
	}
	return texts
}
