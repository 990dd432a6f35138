package output

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"
	"github.com/opencontainers/go-digest"

	"github.com/imgctl/imgctl/internal/imagemeta"
)

// Document is a small file that goes with the images.
type Document struct {
	Name, Format string
	Data         []byte
}

// File is the document's entry in a manifest.
func (d Document) File() imagemeta.File {
	return imagemeta.File{Name: d.Name, Format: d.Format, Size: int64(len(d.Data)), SHA256: digest.FromBytes(d.Data).Encoded()}
}

// writeListings writes the documents, the manifest and the checksums, and returns the names of all outputs.
func writeListings(dir string, manifest *imagemeta.Manifest, documents []Document) (names []string, err error) {
	for _, document := range documents {
		manifest.Documents = append(manifest.Documents, document.File())
	}
	text, err := json.MarshalIndent(manifest, "", "  ")
	if err != nil {
		return nil, err
	}
	listing := Document{Name: imagemeta.ManifestName, Data: append(text, '\n')}
	var sums strings.Builder
	for _, file := range slices.Concat(manifest.Files, manifest.Documents, []imagemeta.File{listing.File()}) {
		fmt.Fprintf(&sums, "%s  %s\n", file.SHA256, file.Name)
		names = append(names, file.Name)
	}
	for _, document := range append(documents, listing, Document{Name: imagemeta.ChecksumsName, Data: []byte(sums.String())}) {
		if err := renameio.WriteFile(filepath.Join(dir, document.Name), document.Data, 0o644, renameio.WithTempDir(dir)); err != nil {
			return nil, err
		}
	}
	return append(names, imagemeta.ChecksumsName), nil
}
