package initrd

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/coreos/ignition/v2/config/v3_5/types"
)

// applySparing runs Ignition's stages after a reset, and lets them set up only what is blank.
//
// Clearing the config's wipe flags would not do. Ignition adds a partition without a number again,
// writes a partition table over a filesystem and a filesystem over a partition table, and always
// creates a RAID array anew. Each layer's devices exist only once the one below it does, so the disks
// stage runs once for each.
func (s Stage) applySparing(ctx context.Context, platform string, storage types.Storage) error {
	s.Say("first boot: this machine was reset, so nothing on its other disks is wiped, whatever the config says")
	if err := s.ignition(ctx, platform, "kargs"); err != nil {
		return err
	}
	for _, layer := range []func(context.Context, types.Storage) (types.Storage, error){s.blankDisks, s.blankArrays, s.harmlessVolumes, s.blankFilesystems} {
		part, err := layer(ctx, storage)
		if err == nil && len(part.Disks)+len(part.Raid)+len(part.Luks)+len(part.Filesystems) > 0 {
			err = s.ignitionWith(ctx, platform, "disks", part)
		}
		if err != nil {
			return err
		}
	}
	if err := s.ignitionWith(ctx, platform, "mount", storage); err != nil {
		return err
	}
	return s.ignitionWith(ctx, platform, "files", s.withoutKeptFiles(storage))
}

// ignitionWith runs a stage on the fetched config, with another storage section.
func (s Stage) ignitionWith(ctx context.Context, platform, stage string, storage types.Storage) error {
	var config map[string]json.RawMessage
	data, err := s.Root.ReadFile(fetchedPath)
	if err != nil || json.Unmarshal(data, &config) != nil {
		return errUnreadable
	}
	if config["storage"], err = json.Marshal(storage); err != nil {
		return err
	}
	if data, err = json.Marshal(config); err != nil {
		return err
	}
	if err := s.Root.WriteFile(fetchedPath, data, 0o600); err != nil {
		return err
	}
	return s.ignition(ctx, platform, stage)
}

// withoutKeptFiles leaves out what the mounted filesystems already hold. Ignition would stop at such
// a file or, with overwrite, remove a folder with all that is in it.
func (s Stage) withoutKeptFiles(storage types.Storage) types.Storage {
	kept := func(node types.Node) bool {
		path := s.resolveParent(node.Path)
		if _, err := os.Lstat(path); err != nil {
			return false
		}
		return slices.ContainsFunc(storage.Filesystems, func(filesystem types.Filesystem) bool {
			if filesystem.Path == nil {
				return false
			}
			mount := s.resolveParent(*filesystem.Path)
			overwrites := node.Overwrite != nil && *node.Overwrite
			return strings.HasPrefix(path, mount+"/") || overwrites && strings.HasPrefix(mount+"/", path+"/")
		})
	}
	storage.Files = slices.DeleteFunc(slices.Clone(storage.Files), func(file types.File) bool { return kept(file.Node) })
	storage.Links = slices.DeleteFunc(slices.Clone(storage.Links), func(link types.Link) bool { return kept(link.Node) })
	storage.Directories = slices.DeleteFunc(slices.Clone(storage.Directories), func(dir types.Directory) bool { return kept(dir.Node) })
	return storage
}

// resolveParent follows the links on the way to a path as Ignition does: within the sysroot.
func (s Stage) resolveParent(path string) string {
	const maxLinks = 40
	resolved, rest := "/", strings.Split(filepath.Clean(path), "/")
	for links := 0; len(rest) > 1; {
		next := filepath.Join(resolved, rest[0])
		target, err := os.Readlink(s.Root.Path(sysroot + next))
		if rest = rest[1:]; err != nil || links == maxLinks {
			resolved = next
			continue
		}
		if links++; filepath.IsAbs(target) {
			resolved = "/"
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	return s.Root.Path(sysroot + filepath.Join(resolved, rest[0]))
}
