package output

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/imgctl/imgctl/internal/imagemeta"
)

// stamp remembers, in the cache, what was last written to a folder.
type stamp struct {
	// Inputs is what the files were made from. The root hash would not do: it does not cover the
	// code that writes a container.
	Inputs   string             `json:"inputs"`
	Manifest imagemeta.Manifest `json:"manifest"`
	// Files holds each file's size and time, which tell if it has been touched since.
	Files map[string]string `json:"files"`
}

// Current returns the folder's manifest if it holds the formats from the same inputs, and nothing
// that it lists has been touched.
func (f *Folder) Current(inputs string, formats []string) (imagemeta.Manifest, bool) {
	last := f.lastStamp()
	for name, state := range last.Files {
		if f.state(name) != state {
			return imagemeta.Manifest{}, false
		}
	}
	return last.Manifest, len(f.Lacking(inputs, formats)) == 0
}

// Lacking returns those of the formats that the folder does not hold, untouched, from the same inputs.
func (f *Folder) Lacking(inputs string, formats []string) []string {
	last := f.lastStamp()
	return slices.DeleteFunc(slices.Clone(formats), func(format string) bool {
		_, built := last.Manifest.File(format)
		return built && last.Inputs == inputs && f.untouched(last, format)
	})
}

// lastStamp is empty if there is none to be read.
func (f *Folder) lastStamp() (last stamp) {
	if data, err := os.ReadFile(f.stampPath); err != nil || json.Unmarshal(data, &last) != nil {
		return stamp{}
	}
	return last
}

// untouched reports whether all files of a format are as they were written.
func (f *Folder) untouched(last stamp, format string) bool {
	return !slices.ContainsFunc(last.Manifest.Files, func(file imagemeta.File) bool {
		return file.Format == format && f.state(file.Name) != last.Files[file.Name]
	})
}

// carryOver lists the other formats of the same image that the folder holds, and points out those
// of an earlier image, which look just as current.
func (f *Folder) carryOver(last stamp, inputs string, manifest imagemeta.Manifest) (files []imagemeta.File) {
	noted := map[string]bool{}
	for _, file := range last.Manifest.Files {
		_, rebuilt := manifest.File(file.Format)
		switch {
		case rebuilt || last.Manifest.Image.Profile != manifest.Image.Profile || last.Manifest.Image.Arch != manifest.Image.Arch || !f.untouched(last, file.Format):
		case last.Inputs == inputs && last.Manifest.RootHash == manifest.RootHash:
			files = append(files, file)
		case !noted[file.Format]:
			noted[file.Format] = true
			f.note(fmt.Sprintf("%s holds an earlier image: remove it, or build it again with --format %s", filepath.Join(f.dir, file.Name), file.Format))
		}
	}
	return files
}

func (f *Folder) state(name string) string {
	info, err := os.Stat(filepath.Join(f.dir, name))
	if err != nil {
		return "missing"
	}
	return fmt.Sprint(info.Size(), info.ModTime().UnixNano())
}
