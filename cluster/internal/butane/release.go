package butane

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/imgctl/imgctl/internal/yamlfile"
)

// spec is the minor number of an Ignition spec version 3.N.0.
type spec int

func (s spec) String() string { return fmt.Sprintf("3.%d.0", int(s)) }

// release is one version of one variant of Butane.
type release struct {
	variant, version string
	spec             spec
}

func (r release) String() string { return r.variant + " " + r.version }

var releases = []release{
	{"fcos", "1.0.0", 0}, {"fcos", "1.1.0", 1}, {"fcos", "1.2.0", 2}, {"fcos", "1.3.0", 2},
	{"fcos", "1.4.0", 3}, {"fcos", "1.5.0", 4}, {"fcos", "1.6.0", 5},
	{"flatcar", "1.0.0", 3}, {"flatcar", "1.1.0", 4},
}

// added gives the first spec that has a field, by the end of the field's path without indexes.
// Butane added its own fields in step with Ignition's specs, so one table serves both variants.
var added = map[string]spec{
	"ignition.proxy":                      1,
	"merge.compression":                   1,
	"merge.inline":                        1,
	"replace.compression":                 1,
	"replace.inline":                      1,
	"certificate_authorities.compression": 1,
	"certificate_authorities.inline":      1,
	"http_headers":                        1,
	"local":                               1,
	"storage.trees":                       1,
	"filesystems.mount_options":           1,
	"filesystems.with_mount_unit":         1,
	"storage.luks":                        2,
	"partitions.resize":                   2,
	"users.should_exist":                  2,
	"groups.should_exist":                 2,
	"kernel_arguments":                    3,
	"luks.discard":                        4,
	"luks.open_options":                   4,
	"tang.advertisement":                  4,
	"contents_local":                      4,
	"users.ssh_authorized_keys_local":     4,
	"luks.cex":                            5,
}

var indexes = regexp.MustCompile(`\[\d+\]`)

// findRelease reads the file's variant and version, or records why it cannot be translated.
func findRelease(doc *yamlfile.Document) (release, bool) {
	variant, version := doc.Header("variant"), doc.Header("version")
	var versions []string
	for _, r := range releases {
		if r.variant != variant {
			continue
		}
		if r.version == version {
			return r, true
		}
		versions = append(versions, r.version)
	}
	switch {
	case variant == "":
		doc.Faultf("variant", "missing; a Butane config starts with lines such as `variant: fcos` and `version: 1.6.0`, and an Ignition config needs no translation")
	case versions == nil:
		doc.Faultf("variant", "%s is not supported; use fcos or flatcar", yamlfile.Quote(variant))
	case version == "":
		doc.Faultf("version", "missing; add the line `version: %s`", versions[len(versions)-1])
	default:
		doc.Faultf("version", "%s %s is not supported; use one of %s", variant, yamlfile.Quote(version), strings.Join(versions, ", "))
	}
	return release{}, false
}

// refuseMissingFields refuses the fields that the schema has, but this release lacks.
func (r release) refuseMissingFields(doc *yamlfile.Document) {
	for _, field := range doc.Fields() {
		path := indexes.ReplaceAllString(field, "")
		if r.variant == "flatcar" && path == "storage.luks.clevis" {
			doc.Rejectf(field, "not in %s; use key_file, or the variant fcos", r)
		}
		for end, more := path, true; more; _, end, more = strings.Cut(end, ".") {
			if first := added[end]; first > r.spec {
				doc.Rejectf(field, "not in %s; remove it, or use %s", r, r.firstWith(first))
			}
		}
	}
}

// firstWith returns the oldest release that has the spec, of r's variant if there is one.
func (r release) firstWith(s spec) release {
	i := slices.IndexFunc(releases, func(o release) bool { return o.spec >= s && o.variant == r.variant })
	if i < 0 {
		i = slices.IndexFunc(releases, func(o release) bool { return o.spec >= s })
	}
	return releases[i]
}
