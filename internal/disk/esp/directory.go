package esp

import (
	"encoding/binary"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode/utf16"
)

const (
	attrLabel     = 0x08
	attrLongName  = 0x0f
	attrDirectory = 0x10
	attrArchive   = 0x20
	// These bits of an entry's Case say which parts of its short name to show in lower case.
	lowerBase, lowerExtension = 0x08, 0x10
	// firstDate is 1980-01-01, where FAT's calendar starts.
	firstDate = 1<<5 | 1
	deleted   = 0xe5
	lastPiece = 0x40
	// A long name has up to maxName UTF-16 units, in pieces of pieceLength.
	maxName, pieceLength = 255, 13
	slotSize             = 32
)

// slot holds a dirEntry, or a piece of the long name of the next one.
type slot [slotSize]byte

// pieceOffsets are where a slot keeps the units of a piece.
var pieceOffsets = [pieceLength]int{1, 3, 5, 7, 9, 14, 16, 18, 20, 22, 24, 28, 30}

const attributesOffset, checksumOffset = 11, 13

type dirEntry struct {
	Name                       shortName
	Attributes, Case           uint8
	CreatedTenths              uint8
	CreatedTime, CreatedDate   uint16
	AccessedDate               uint16
	ClusterHigh                uint16
	ModifiedTime, ModifiedDate uint16
	ClusterLow                 uint16
	Size                       uint32
}

func newEntry(name shortName, attributes uint8, cluster uint32, size int) (s slot) {
	// Encode fails only if the sizes differ.
	_, _ = binary.Encode(s[:], binary.LittleEndian, dirEntry{
		Name: name, Attributes: attributes, Size: uint32(size), ClusterHigh: uint16(cluster >> 16), ClusterLow: uint16(cluster),
		CreatedDate: firstDate, AccessedDate: firstDate, ModifiedDate: firstDate,
	})
	return s
}

func (e dirEntry) cluster() uint32 { return uint32(e.ClusterHigh)<<16 | uint32(e.ClusterLow) }

// shortName is a name of eight characters and an extension of three, padded with spaces.
type shortName [11]byte

func padded(base, extension string) shortName {
	return shortName(fmt.Appendf(nil, "%-8.8s%-3.3s", base, extension))
}

func (n shortName) text(letterCase uint8) string {
	base, extension := strings.TrimRight(string(n[:8]), " "), strings.TrimRight(string(n[8:]), " ")
	if letterCase&lowerBase != 0 {
		base = strings.ToLower(base)
	}
	if letterCase&lowerExtension != 0 {
		extension = strings.ToLower(extension)
	}
	return strings.TrimSuffix(base+"."+extension, ".")
}

func (n shortName) checksum() (sum uint8) {
	for _, b := range n {
		sum = (sum>>1 | sum<<7) + b
	}
	return sum
}

var (
	notInShortNames = regexp.MustCompile(`[^A-Z0-9_-]`)
	// A tilde could clash with another file's short name.
	badName = regexp.MustCompile(`[\x00-\x1f"*:<>?\\|~]|[. ]$|^$`)
)

// shorten returns a name's short form. If that loses more than case, number keeps it apart from the
// others in its directory.
func shorten(name string, number int) shortName {
	upper := strings.ToUpper(name)
	base := notInShortNames.ReplaceAllString(strings.TrimSuffix(upper, path.Ext(upper)), "")
	extension := notInShortNames.ReplaceAllString(path.Ext(upper), "")
	if short := padded(base, extension); base != "" && short.text(0) == upper {
		return short
	}
	tail := fmt.Sprintf("~%d", number)
	return padded(base[:min(len(base), 8-len(tail))]+tail, extension)
}

// longName returns the slots that precede the entry of short to give it its real name.
func longName(name string, short shortName) (slots []slot) {
	if name == short.text(0) {
		return nil
	}
	units := utf16.Encode([]rune(name))
	for filler := uint16(0); len(units)%pieceLength != 0; filler = 0xffff {
		units = append(units, filler)
	}
	for piece := range slices.Chunk(units, pieceLength) {
		s := slot{0: uint8(len(slots) + 1), attributesOffset: attrLongName, checksumOffset: short.checksum()}
		for i, unit := range piece {
			binary.LittleEndian.PutUint16(s[pieceOffsets[i]:], unit)
		}
		slots = append(slots, s)
	}
	slices.Reverse(slots)
	slots[0][0] |= lastPiece
	return slots
}

// parseDirectory returns a directory's files and directories by name.
func parseDirectory(data []byte) (map[string]dirEntry, error) {
	entries := map[string]dirEntry{}
	var units []uint16
	var checksum uint8
	for ; len(data) >= slotSize && data[0] != 0; data = data[slotSize:] {
		var e dirEntry
		if _, err := binary.Decode(data, binary.LittleEndian, &e); err != nil {
			return nil, err
		}
		switch {
		case data[0] == deleted:
		case e.Attributes == attrLongName:
			if data[0]&lastPiece != 0 || len(units) > maxName {
				units = nil
			}
			units, checksum = append(pieceOf(slot(data)), units...), data[checksumOffset]
			continue
		case e.Attributes&attrLabel != 0:
		case len(units) > 0 && checksum == e.Name.checksum():
			entries[string(utf16.Decode(units))] = e
		default:
			entries[e.Name.text(e.Case)] = e
		}
		units = nil
	}
	return entries, nil
}

func pieceOf(s slot) (units []uint16) {
	for _, offset := range pieceOffsets {
		unit := binary.LittleEndian.Uint16(s[offset:])
		if unit == 0 {
			break
		}
		units = append(units, unit)
	}
	return units
}
