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
	libc6AMD64        = 0x0303
)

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
	libraries := map[string]string{}
	for _, dir := range append(dirs, tree.LibraryDirs...) {
		for _, name := range files.Glob(dir + "/{lib,ld-}*.so*") {
			if base := path.Base(name); libraries[base] == "" && soname(files, name) == base {
				libraries[base] = name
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
func soname(files *tree.Tree, name string) (found string) {
	node, _ := files.Stat(name)
	_ = node.Read(func(contents *io.SectionReader) error {
		if file, err := elf.NewFile(contents); err == nil && file.Machine == elf.EM_X86_64 {
			names, _ := file.DynString(elf.DT_SONAME)
			found = strings.Join(names, "")
		}
		return nil
	})
	return found
}

func encodeLinkerCache(libraries map[string]string) ([]byte, error) {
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
		entries[i] = cacheEntry{Flags: libc6AMD64, Name: intern(name), Path: intern(libraries[name])}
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
