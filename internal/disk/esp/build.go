// Package esp builds the FAT32 file system of an EFI system partition, and reads it back.
package esp

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/imgctl/imgctl/internal/disk/sparse"
)

const minSectorSize = 512

// File is a file to put on the partition. Its path has no leading slash.
type File struct {
	Path string
	Data []byte
}

// Build returns a file system of size bytes, for 512-byte sectors. The same arguments give the same
// bytes, and each file lies in one piece.
func Build(size int64, serial [4]byte, files []File) (*sparse.Buffer, error) {
	return BuildFor(minSectorSize, size, serial, files)
}

// BuildFor is Build for a disk with sectors of 512 or 4096 bytes.
func BuildFor(sectorSize int, size int64, serial [4]byte, files []File) (*sparse.Buffer, error) {
	boot, err := newBootSector(sectorSize, size, serial)
	if err != nil {
		return nil, fmt.Errorf("formatting the EFI system partition: %w", err)
	}
	root := &node{isDir: true}
	for _, file := range files {
		if err := root.add(file.Path, file.Data); err != nil {
			return nil, fmt.Errorf("adding %s to the EFI system partition: %w", file.Path, err)
		}
	}
	w := writer{geometry: boot.geometry(), volume: sparse.NewBuffer(size)}
	w.fat = []uint32{clusterMask&^0xff | fixedDisk, clusterMask}
	if _, err := w.writeDirectory(root, 0); err != nil {
		return nil, fmt.Errorf("filling the EFI system partition: %w", err)
	}
	return w.volume, writeTables(w.volume, boot, w.fat)
}

// node is a file or directory that is yet to be written.
type node struct {
	name     string
	isDir    bool
	data     []byte
	children []*node
}

func (n *node) add(path string, data []byte) error {
	name, rest, isDir := strings.Cut(path, "/")
	if badName.MatchString(name) || len(name) > maxName {
		return fmt.Errorf("%q cannot be a name there", name)
	}
	i := slices.IndexFunc(n.children, func(child *node) bool { return strings.EqualFold(child.name, name) })
	if i < 0 {
		i, n.children = len(n.children), append(n.children, &node{name: name, isDir: isDir})
	} else if !isDir || !n.children[i].isDir {
		return fmt.Errorf("%s is there already", n.children[i].name)
	}
	if isDir {
		return n.children[i].add(rest, data)
	}
	n.children[i].data = data
	return nil
}

// writer hands out clusters in order. Its FAT ends with the last one in use.
type writer struct {
	geometry
	volume *sparse.Buffer
}

// allocate returns the first of the clusters for size bytes, or 0 for none.
func (w *writer) allocate(size int) (uint32, error) {
	first, count := uint32(len(w.fat)), roundUp(int64(size), w.clusterSize)/w.clusterSize
	if count == 0 {
		return 0, nil
	}
	if count > int64(rootCluster+w.clusters-first) {
		return 0, errors.New("no space is left")
	}
	for range count - 1 {
		w.fat = append(w.fat, uint32(len(w.fat))+1)
	}
	w.fat = append(w.fat, clusterMask)
	return first, nil
}

func (w *writer) writeFile(data []byte) (uint32, error) {
	first, err := w.allocate(len(data))
	if first != 0 {
		_, err = w.volume.WriteAt(data, w.offset(first))
	}
	return first, err
}

// writeDirectory writes a directory and all below it. parent is 0 in and just below the root.
func (w *writer) writeDirectory(dir *node, parent uint32) (uint32, error) {
	// Two slots are for the dots, and one stays empty to mark the end.
	count := 3
	for i, child := range dir.children {
		count += 1 + len(longName(child.name, shorten(child.name, i+1)))
	}
	first, err := w.allocate(count * slotSize)
	if err != nil {
		return 0, err
	}
	self, slots := first, []slot{newEntry(padded(".", ""), attrDirectory, first, 0), newEntry(padded("..", ""), attrDirectory, parent, 0)}
	if first == rootCluster {
		self, slots = 0, []slot{newEntry(shortName([]byte(label)), attrLabel, 0, 0)}
	}
	for i, child := range dir.children {
		cluster, attributes := uint32(0), uint8(attrArchive)
		if child.isDir {
			attributes = attrDirectory
			cluster, err = w.writeDirectory(child, self)
		} else {
			cluster, err = w.writeFile(child.data)
		}
		if err != nil {
			return 0, fmt.Errorf("%s: %w", child.name, err)
		}
		short := shorten(child.name, i+1)
		slots = append(append(slots, longName(child.name, short)...), newEntry(short, attributes, cluster, len(child.data)))
	}
	return first, put(w.volume, w.offset(first), slots)
}
