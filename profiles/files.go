package profiles

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"
	"unicode"

	"github.com/imgctl/imgctl/internal/yamlfile"
)

// unbakeable lists the places where a baked file would be hidden or do harm.
var unbakeable = []struct {
	roots []string
	why   string
}{
	{
		[]string{"/var", "/opt", "/home", "/mnt", "/root", "/srv", "/usr/local", "/usr/libexec/kubernetes"},
		"is on the state partition, which hides what is baked there; use /etc, /usr/bin or /usr/share",
	},
	{
		[]string{"/run", "/tmp", "/proc", "/sys", "/dev"},
		"is mounted afresh at every boot; bake a rule into /etc/tmpfiles.d or /etc/sysctl.d instead",
	},
	{
		[]string{"/etc/machine-id", "/etc/imgctl"},
		"belongs to one machine and is written at its first boot; remove the entry",
	},
}

func (l *layer) checkFiles(doc *yamlfile.Document) {
	for i, entry := range l.Files {
		if err := checkTarget(entry.Path); err != nil {
			doc.Faultf(fmt.Sprintf("files[%d].path", i), "%v", err)
		}
		field := fmt.Sprintf("files[%d].source", i)
		if entry.Source == "" {
			doc.Faultf(field, "missing; name the file to bake, relative to this profile")
		} else if err := checkSource(l.locate(entry.Source)); err != nil {
			doc.Faultf(field, "%v", err)
		}
	}
	for i, ref := range l.Butane {
		if err := checkSource(l.locate(ref)); err != nil {
			doc.Faultf(fmt.Sprintf("butane[%d]", i), "%v", err)
		}
	}
}

// checkLocal checks a path where other tools would take a URL too.
func (l *layer) checkLocal(ref string, check func(path string) error) error {
	if strings.Contains(ref, "://") {
		return errors.New("is a URL, which a lock does not pin; download it, and give its path from this profile's folder")
	}
	return check(l.locate(ref))
}

func checkTarget(target string) error {
	switch {
	case target == "":
		return errors.New("missing; say where the file goes in the image, such as /etc/motd")
	case strings.ContainsFunc(target, unicode.IsControl):
		return fmt.Errorf("%s holds a control character; remove it", yamlfile.Quote(target))
	case !path.IsAbs(target):
		return fmt.Errorf("%s is not absolute; start it with /", yamlfile.Quote(target))
	case strings.HasSuffix(target, "/"):
		return fmt.Errorf("%s is a folder; add the file's name", yamlfile.Quote(target))
	case path.Clean(target) != target:
		return fmt.Errorf("%s is not a clean path; write %s", yamlfile.Quote(target), path.Clean(target))
	}
	for _, place := range unbakeable {
		for _, root := range place.roots {
			if strings.HasPrefix(target+"/", root+"/") {
				return fmt.Errorf("%s %s", root, place.why)
			}
		}
	}
	return nil
}

func checkSource(source string) error {
	if info, err := os.Stat(source); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%q is not a regular file; list each file by itself", source)
	}
	return checkExists(source)
}

func checkExists(source string) error {
	_, err := os.Stat(source)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%q does not exist; give a path relative to this profile's folder", source)
	case err != nil:
		return fmt.Errorf("%w; name a file that you can read", err)
	}
	return nil
}
