package netboot

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"

	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/internal/invalid"
	"github.com/imgctl/imgctl/internal/netboot/proxydhcp"
)

const rebuild = "write it with `imgctl build --format " + imagemeta.FormatPXE + " -o DIR`"

// plainName needs no quoting in a URL or a script, stays in its folder, and fits a DHCP header
// even as part of a URL.
var plainName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,95}$`)

var servedParts = []string{
	imagemeta.PartUKI, imagemeta.PartKernel, imagemeta.PartInitrd, imagemeta.PartRoot,
	imagemeta.PartIPXEBIOS, imagemeta.PartIPXEUEFI,
}

// images holds a build's files open, so that a later build into the folder cannot mix two images.
type images struct {
	manifest imagemeta.Manifest
	byName   map[string]bootFile
}

type bootFile struct {
	imagemeta.File
	content *os.File
}

func (f bootFile) reader() *io.SectionReader { return io.NewSectionReader(f.content, 0, f.Size) }

func openImages(dir string) (*images, error) {
	path := filepath.Join(dir, imagemeta.ManifestName)
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, invalid.Errorf("%w; --images takes a build's folder: %s", err, rebuild)
	}
	i := &images{byName: map[string]bootFile{}}
	if json.Unmarshal(data, &i.manifest) != nil || i.manifest.Kind != imagemeta.KindManifest || i.manifest.APIVersion != imagemeta.APIVersion {
		return nil, invalid.Errorf("%s is not a manifest of version %s; %s", path, imagemeta.APIVersion, rebuild)
	}
	if err := checkScriptArgs(i.manifest.InstallerArgs); err != nil {
		return nil, invalid.Errorf("%s: %w", path, err)
	}
	for _, part := range servedParts {
		if part == imagemeta.PartIPXEBIOS && i.manifest.Image.Arch != proxydhcp.BIOS.Arch() {
			continue
		}
		if err := i.open(dir, part); err != nil {
			i.close()
			return nil, invalid.Errorf("%s cannot be served: %w; %s", dir, err, rebuild)
		}
	}
	return i, nil
}

func (i *images) open(dir, part string) error {
	file, ok := i.manifest.Part(imagemeta.FormatPXE, part)
	if !ok {
		return fmt.Errorf("%s lists no %s of the format %s", imagemeta.ManifestName, part, imagemeta.FormatPXE)
	}
	if !plainName.MatchString(file.Name) {
		return fmt.Errorf("%q is not a plain file name", file.Name)
	}
	content, err := os.Open(filepath.Join(dir, file.Name))
	if err != nil {
		return err
	}
	i.byName[file.Name] = bootFile{file, content}
	info, err := content.Stat()
	if err == nil && (!info.Mode().IsRegular() || info.Size() != file.Size) {
		err = fmt.Errorf("%s is not the file of %d bytes that %s lists", file.Name, file.Size, imagemeta.ManifestName)
	}
	return err
}

func (i *images) name(part string) string {
	file, _ := i.manifest.Part(imagemeta.FormatPXE, part) // openImages has found it.
	return file.Name
}

func (i *images) close() {
	for _, file := range i.byName {
		_ = file.content.Close()
	}
}
