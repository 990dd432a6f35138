package profiles

import (
	"embed"
	"io/fs"
	"path"
	"strings"
)

// shipped holds NAME.yaml and NAME.lock for each shipped profile.
//
//go:embed shipped
var shipped embed.FS

// Names lists the shipped profiles, sorted.
func Names() []string {
	// Glob fails only on a malformed pattern.
	names, _ := fs.Glob(shipped, shippedFile("*"))
	for i, file := range names {
		names[i] = strings.TrimSuffix(path.Base(file), ".yaml")
	}
	return names
}

func shippedFile(name string) string { return "shipped/" + name + ".yaml" }
