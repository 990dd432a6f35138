package provision

import (
	"errors"
	"fmt"
	"maps"
	"path"

	"github.com/coreos/ignition/v2/config/util"
	"github.com/coreos/ignition/v2/config/v3_5/types"

	"github.com/imgctl/imgctl/internal/ignition"
	"github.com/imgctl/imgctl/internal/yamlfile"
	"github.com/imgctl/imgctl/profiles"
)

// The kinds of entries in a catalog's Etc.
const (
	kindFile = "file"
	kindDir  = "dir"
	kindLink = "link"
)

// Image is what a machine holds before Ignition runs.
type Image struct {
	entries       map[string]string
	units         map[string]bool
	users, groups ids
	// bakesAccounts says that the profile's files may change those.
	bakesAccounts bool
}

// NewImage adds a profile's files to its lock's catalog.
func NewImage(catalog profiles.Catalog, baked []profiles.File) Image {
	image := Image{entries: map[string]string{}, units: map[string]bool{}, users: catalog.Users, groups: catalog.Groups}
	maps.Copy(image.entries, catalog.Etc)
	for _, unit := range catalog.Units {
		image.units[unit] = true
	}
	for _, file := range baked {
		image.entries[file.Path] = kindFile
		for dir := path.Dir(file.Path); within(dir, "/etc") && image.entries[dir] == ""; dir = path.Dir(dir) {
			image.entries[dir] = kindDir
		}
		image.units[unitAt(file.Path)] = true
		image.bakesAccounts = image.bakesAccounts || isAccountFile(file.Path) || path.Base(path.Dir(file.Path)) == "sysusers.d"
	}
	return image
}

// Node is what the cluster file decides about the machine that a config is for.
type Node struct {
	// Written adds to the paths that imgctl writes on every node.
	Written    []string
	AllowsSwap bool
	// ResolvConf is the file that the kubelet reads, or nil for the image's choice.
	ResolvConf *string
}

// checker checks one part of one node's config.
type checker struct {
	*Findings
	image  Image
	node   Node
	source *Source
	part   part
	// These are of the merged config, since one file may complete what another starts.
	overwrites, addedUnits map[string]bool
	places                 map[setting]place
	// fetches says that a child, which may hold anything, is merged at boot.
	fetches bool
}

// Check finds what cannot work in the sources of one node.
// The error is for sources that contradict each other.
func (image Image) Check(sources []*Source, node Node) (Findings, error) {
	c := checker{Findings: &Findings{}, image: image, node: node, places: placesOf(sources)}
	var merged types.Config
	for _, p := range partsOf(sources) {
		merged = ignition.Merge(merged, p.config)
		c.fetches = c.fetches || p.remote != nil
	}
	c.overwrites, c.addedUnits = overwritten(merged.Storage), unitsOf(merged)
	for _, c.source = range sources {
		for _, c.part = range c.source.parts {
			config := c.part.config
			if args := config.KernelArguments; len(args.ShouldExist)+len(args.ShouldNotExist) > 0 {
				c.fail("kernelArguments", "the kernel's command line is part of the image; use kernel.args in the profile")
			}
			c.entries(config.Storage)
			c.disks(config.Storage)
			c.units(config.Systemd.Units)
			c.keyHashes(config)
		}
	}
	c.tree(merged)
	c.fileHashes(merged.Storage.Files)
	c.swap(merged)
	c.resolver(merged)
	c.accounts(merged)
	return *c.Findings, conflicts(merged)
}

func (c checker) fail(field, format string, args ...any) {
	c.Faults = append(c.Faults, c.source.fault(c.part, field, format, args...))
}

func (c checker) entries(storage types.Storage) {
	for i, file := range storage.Files {
		// A file without contents is only appended to, or has its mode changed.
		keeps := ""
		if file.Contents.Source == nil {
			keeps = kindFile
		}
		c.entry(yamlfile.Index("storage.files", i), file.Node, keeps)
		if c.isOwnUnit(unitAt(file.Path)) {
			c.fail(yamlfile.Index("storage.files", i), needed, file.Path)
		}
	}
	for i, dir := range storage.Directories {
		c.entry(yamlfile.Index("storage.directories", i), dir.Node, kindDir)
	}
	for i, link := range storage.Links {
		c.entry(yamlfile.Index("storage.links", i), link.Node, "")
		if c.isOwnUnit(unitAt(link.Path)) {
			c.fail(yamlfile.Index("storage.links", i), needed, link.Path)
		}
	}
}

// entry checks a file, folder or link. keeps is the kind of existing entry that Ignition leaves be.
func (c checker) entry(field string, node types.Node, keeps string) {
	overwrite := c.overwrites[node.Path]
	err := CheckPath(node.Path, keeps == kindDir && !overwrite, c.node.Written)
	if err == nil {
		err = c.fits(node.Path, keeps, overwrite)
	}
	if err != nil {
		c.fail(field, "%q %v", node.Path, err)
	}
}

func (c checker) fits(name, keeps string, overwrite bool) error {
	switch kind := c.image.entries[name]; {
	case kind == kindDir && keeps != kindDir:
		return errors.New("is a folder in the image; name a file inside it")
	case kind != "" && kind != keeps && !overwrite:
		return fmt.Errorf("is a %s in the image, so Ignition would stop; add `overwrite: true`", kind)
	}
	for dir := path.Dir(name); dir != "/"; dir = path.Dir(dir) {
		if kind := c.image.entries[dir]; (kind == kindFile || kind == kindLink) && !c.overwrites[dir] {
			return fmt.Errorf("lies under %s, which is a %s in the image; choose another folder", dir, kind)
		}
	}
	return nil
}

func overwritten(storage types.Storage) map[string]bool {
	paths := map[string]bool{}
	for _, file := range storage.Files {
		paths[file.Path] = util.IsTrue(file.Overwrite)
	}
	for _, dir := range storage.Directories {
		paths[dir.Path] = util.IsTrue(dir.Overwrite)
	}
	for _, link := range storage.Links {
		paths[link.Path] = util.IsTrue(link.Overwrite)
	}
	return paths
}
