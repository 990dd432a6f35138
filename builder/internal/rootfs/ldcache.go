package rootfs

import (
	"bytes"
	"cmp"
	"debug/elf"
	"encoding/binary"
	"io"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/imgctl/imgctl/builder/internal/tree"
)

// The layout of /etc/ld.so.cache, from glibc's dl-cache.h.
type (
	cacheHeader struct {
		Magic               [20]byte
		Entries, StringSize uint32
		Flags               uint8
		_                   [19]byte
	}
	cacheEntry struct {
		Flags, Name, Path uint32
		_                 [12]byte
	}
)

const (
	cacheMagic        = "glibc-ld.so.cache1.1"
	cacheLittleEndian = 2
)

// cacheFlags say that an entry is for glibc on a kind of machine.
var cacheFlags = map[elf.Machine]uint32{elf.EM_X86_64: 0x0303, elf.EM_AARCH64: 0x0a03}

type library struct {
	path  string
	flags uint32
}

var numberOrByte = regexp.MustCompile(`\d+|.`)

// addLinkerCache does ldconfig's work, so that libraries in the folders of ld.so.conf.d are found.
func addLinkerCache(files *tree.Tree) error {
	var dirs []string
	for _, name := range files.Glob("/etc/ld.so.conf.d/*.conf") {
		data, err := files.ReadFile(name)
		if err != nil {
			return err
		}
		for line := range strings.Lines(string(data)) {
			if dir, err := files.Resolve(strings.TrimSpace(line)); err == nil && strings.HasPrefix(line, "/") {
				dirs = append(dirs, dir)
			}
		}
	}
	libraries := map[string]library{}
	for _, dir := range append(dirs, tree.LibraryDirs...) {
		for _, name := range files.Glob(dir + "/{lib,ld-}*.so*") {
			if base, flags := soname(files, name); base == path.Base(name) && libraries[base].path == "" {
				libraries[base] = library{name, flags}
			}
		}
	}
	data, err := encodeLinkerCache(libraries)
	if err != nil {
		return err
	}
	return files.Add("/etc/ld.so.cache", tree.File(data, 0o644))
}

// soname is empty for what is not a library, such as a linker script.
func soname(files *tree.Tree, name string) (found string, flags uint32) {
	node, _ := files.Stat(name)
	_ = node.Read(func(contents *io.SectionReader) error {
		if file, err := elf.NewFile(contents); err == nil && cacheFlags[file.Machine] != 0 {
			names, _ := file.DynString(elf.DT_SONAME)
			found, flags = strings.Join(names, ""), cacheFlags[file.Machine]
		}
		return nil
	})
	return found, flags
}

func encodeLinkerCache(libraries map[string]library) ([]byte, error) {
	// The loader searches by halves, and expects the greatest name first.
	names := slices.SortedFunc(maps.Keys(libraries), func(a, b string) int { return cmp.Or(compareLibraries(b, a), strings.Compare(a, b)) })
	start := binary.Size(cacheHeader{}) + len(names)*binary.Size(cacheEntry{})
	var table bytes.Buffer
	intern := func(text string) uint32 {
		offset := start + table.Len()
		table.WriteString(text + "\x00")
		return uint32(offset)
	}
	entries := make([]cacheEntry, len(names))
	for i, name := range names {
		entries[i] = cacheEntry{Flags: libraries[name].flags, Name: intern(name), Path: intern(libraries[name].path)}
	}
	header := cacheHeader{Magic: [20]byte([]byte(cacheMagic)), Entries: uint32(len(names)), StringSize: uint32(table.Len()), Flags: cacheLittleEndian}
	data, err := binary.Append(nil, binary.LittleEndian, header)
	if err == nil {
		data, err = binary.Append(data, binary.LittleEndian, entries)
	}
	return append(data, table.Bytes()...), err
}

// compareLibraries orders names as the loader does: numbers by value, and above any other character.
func compareLibraries(a, b string) int {
	rank := func(token string) int {
		if number, err := strconv.Atoi(token); err == nil {
			return 256 + number
		}
		return int(token[0])
	}
	return slices.CompareFunc(numberOrByte.FindAllString(a, -1), numberOrByte.FindAllString(b, -1),
		func(x, y string) int { return cmp.Compare(rank(x), rank(y)) })
}
