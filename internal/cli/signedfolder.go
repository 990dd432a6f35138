package cli

import (
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/internal/invalid"
)

// spareSigned is for the commands that build on their way, and cannot sign.
func spareSigned(dir, cure string) error {
	var manifest imagemeta.Manifest
	data, err := os.ReadFile(filepath.Join(dir, imagemeta.ManifestName))
	if err == nil && json.Unmarshal(data, &manifest) == nil && manifest.Image.Signer != "" {
		return invalid.Errorf("%s holds a signed image, which this command would replace with an unsigned one; %s", dir, cure)
	}
	return nil
}
