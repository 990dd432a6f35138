package butane

import (
	"fmt"
	"strings"

	ignerrors "github.com/coreos/ignition/v2/config/shared/errors"
	"github.com/coreos/vcontext/path"
	"github.com/coreos/vcontext/report"

	"github.com/imgctl/imgctl/internal/yamlfile"
)

// origin is the field of the Butane config that an entry of the Ignition config came from.
type origin struct {
	field string
	// made names an entry that the field generated. It is empty for one that only moved.
	made string
}

// cures completes those of Ignition's messages that do not say what to do.
var cures = map[error]string{
	ignerrors.ErrDuplicate:                "keep one of the entries",
	ignerrors.ErrNoPath:                   "add one that starts with /",
	ignerrors.ErrPathRelative:             "start it with /",
	ignerrors.ErrDirtyPath:                "remove any //, . and .. from it, and a final /",
	ignerrors.ErrPathConflictsSystemd:     "write it either here or under systemd.units",
	ignerrors.ErrFileUsedSymlink:          "use the path that the link leads to",
	ignerrors.ErrDirectoryUsedSymlink:     "use the path that the link leads to",
	ignerrors.ErrLinkUsedSymlink:          "use the path that the link leads to",
	ignerrors.ErrHardLinkToDirectory:      "make it a symbolic link",
	ignerrors.ErrOverwriteAndNilSource:    "add contents, or remove overwrite",
	ignerrors.ErrCompressionInvalid:       "use gzip, or remove it",
	ignerrors.ErrFilesystemInvalidFormat:  "use ext4, xfs, btrfs, vfat or swap",
	ignerrors.ErrUnrecognizedRaidLevel:    "use linear, raid0, raid1, raid4, raid5, raid6 or raid10",
	ignerrors.ErrPartitionNumbersCollide:  "give each its own number",
	ignerrors.ErrPartitionsOverlap:        "check start_mib and size_mib",
	ignerrors.ErrModeSpecialBits:          "set them from a unit",
	ignerrors.ErrInvalidSystemdExt:        "end the name in the unit's type, such as .service",
	ignerrors.ErrInvalidSystemdDropinExt:  "end the name in .conf",
	ignerrors.ErrInvalidScheme:            "use a URL such as https://example.com/file, or inline or local for contents",
	ignerrors.ErrInvalidUrl:               "write a whole URL, with special characters percent-encoded",
	ignerrors.ErrHashMalformed:            "write sha512-, then the sum in hexadecimal",
	ignerrors.ErrHashUnrecognized:         "use sha512, or sha256 in any version but fcos 1.0.0",
	ignerrors.ErrHashWrongSize:            "copy the whole sum, in hexadecimal",
	ignerrors.ErrInsecureProxy:            "use an https:// proxy if there is one",
	ignerrors.ErrUnknownClevisPin:         "use tpm2, tang or sss",
	ignerrors.ErrInvalidTangAdvertisement: "copy it from the server's /adv",
}

// record turns the findings of Ignition's validator into faults and warnings of the Butane file.
func (t *translator) record(found report.Report) {
	for _, entry := range found.Entries {
		field, made := t.trace(entry.Context)
		problem := entry.Message
		for cause, cure := range cures {
			if entry.Message == cause.Error() {
				problem += "; " + cure
			}
		}
		if made != "" {
			problem = yamlfile.Quote(made) + ": " + problem
		}
		if entry.Kind.IsFatal() {
			t.doc.Faultf(field, "%s", problem)
		} else {
			t.doc.Warnf(field, "%s", problem)
		}
	}
}

// trace follows a place in the Ignition config back to a field, and to what that field generated.
func (t *translator) trace(place path.ContextPath) (field, made string) {
	for _, step := range place.Path {
		i, isIndex := step.(int)
		if !isIndex {
			field = strings.TrimPrefix(field+"."+snakeCase(fmt.Sprint(step)), ".")
			continue
		}
		field = item(field, i)
		if from, ok := t.origins[field]; ok {
			if field = from.field; from.made != "" {
				return field, from.made
			}
		}
	}
	return field, ""
}

// firstFault says where to look in an Ignition config that the parser refused.
func firstFault(found report.Report) string {
	for _, entry := range found.Entries {
		if !entry.Kind.IsFatal() {
			continue
		}
		if entry.Context.Len() == 0 {
			return "values, one of which has the wrong type"
		}
		return "field " + strings.TrimPrefix(entry.Context.String(), "$.")
	}
	return "field ignition.version"
}
