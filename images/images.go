// Package images holds what images are made of: recipes, pins and the files that are baked as they are.
package images

import "embed"

// Files holds:
//   - packages.yaml, components.yaml, containers.yaml, root.yaml, initrd.yaml and installer.yaml, the recipes;
//   - arches.yaml and published.yaml, how those differ for an architecture and for the release origin;
//   - parts, with a file for each part that only some profiles bake, which docs/building.md explains.
//     A folder of the same name holds files for the root;
//   - root, initrd and installer, the files of those trees;
//   - _programs, the packages that wrap upstream modules or stand in for one. The go command passes
//     over that folder, because most compile only with their own module files from the lock.
//
//go:embed *.yaml parts all:root all:initrd all:installer all:_programs
var Files embed.FS
