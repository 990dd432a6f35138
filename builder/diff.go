package builder

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/imgctl/imgctl/builder/internal/diskimage"
	"github.com/imgctl/imgctl/builder/internal/survey"
	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/internal/invalid"
	"github.com/imgctl/imgctl/internal/yamlfile"
	"github.com/imgctl/imgctl/profiles"
)

// Change is one difference between two images or locks.
type Change = survey.Change

// The kinds of change that are not of an ingredient.
const (
	settingKind   = "setting"
	componentKind = "component"
)

// Diff lists what changed between two raw, qcow2 or update files, or between two locks.
func Diff(before, after string) ([]Change, error) {
	read := imageIngredients
	if isLock(before) && isLock(after) {
		read = lockIngredients
	}
	var sides [2][]imagemeta.Ingredient
	for i, path := range []string{before, after} {
		var err error
		if sides[i], err = read(path); err != nil {
			return nil, err
		}
	}
	return survey.Diff(sides[0], sides[1]), nil
}

// isLock goes by the start of a JSON object, which may follow a byte-order mark.
func isLock(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, 16))
	return strings.HasPrefix(strings.TrimLeft(string(start), "\ufeff\x00 \r\n\t"), "{")
}

func named(kind string, versions map[string]string) (list []imagemeta.Ingredient) {
	for name, version := range versions {
		if version != "" {
			list = append(list, imagemeta.Ingredient{Kind: kind, Name: name, Version: version})
		}
	}
	return list
}

func lockIngredients(path string) ([]imagemeta.Ingredient, error) {
	lock, err := profiles.ReadLockFile(path)
	if err != nil {
		return nil, err
	}
	versions := map[string]string{"go": lock.Go.Version, "debian": lock.Debian.Suite}
	for name, pin := range lock.Components {
		versions[name] = pin.Version
	}
	for name, pin := range lock.Releases {
		versions[name] = pin.Version
	}
	settings := named(settingKind, map[string]string{"arch": lock.Arch, "origin": lock.Origin})
	return slices.Concat(settings, named(componentKind, versions), survey.OfLock(lock)), nil
}

func imageIngredients(path string) ([]imagemeta.Ingredient, error) {
	if isLock(path) {
		return nil, invalid.Errorf("%s is not an image; name two raw, qcow2 or update files, or two locks", path)
	}
	info, err := diskimage.Inspect(path)
	if err != nil {
		return nil, err
	}
	if len(info.Ingredients) == 0 {
		return nil, fmt.Errorf("%s does not list what it holds, as an earlier imgctl built it; compare the two locks instead", path)
	}
	_, args, _ := strings.Cut(info.CommandLine, " ")
	settings := named(settingKind, map[string]string{
		"profile": info.Image.Profile, "arch": info.Image.Arch, "origin": info.Image.Origin, "slotSize": yamlfile.Size(info.Image.SlotSize).String(),
		"kernel.args": args, "rootHash": info.RootHash, "signer": info.Image.Signer,
	})
	return slices.Concat(settings, named(componentKind, info.Image.Versions), info.Ingredients), nil
}
