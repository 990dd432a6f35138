package firmware

import (
	"bytes"
	"encoding/binary"
	"runtime"
	"slices"
	"unicode/utf16"

	"github.com/google/uuid"

	"github.com/imgctl/imgctl/internal/disk"
)

// From the UEFI specification: 3.1.3 Load Options, and 10.3.5 Media Device Path.
const (
	optionActive      = 1
	descriptionOffset = 6
	mediaNode         = 4
	hardDrive         = 1
	filePath          = 4
	endNode           = 0x7f
	endOfPath         = 0xff
	nodeHeaderSize    = 4
	gptTable          = 2
	guidSignature     = 2

	description = "imgctl"
)

var loaders = map[string]string{"amd64": `\EFI\BOOT\BOOTX64.EFI`, "arm64": `\EFI\BOOT\BOOTAA64.EFI`}

// Partition is one of a GPT. Start and Count are in the disk's own sectors.
type Partition struct {
	Number       int
	UUID         uuid.UUID
	Start, Count int64
}

// loadOption has the short form of a path, which finds the partition on whichever controller.
func loadOption(esp Partition) []byte {
	le := binary.LittleEndian
	place := le.AppendUint64(le.AppendUint64(le.AppendUint32(nil, uint32(esp.Number)), uint64(esp.Start)), uint64(esp.Count))
	path := slices.Concat(
		node(mediaNode, hardDrive, slices.Concat(place, disk.GUID(esp.UUID), []byte{gptTable, guidSignature})),
		node(mediaNode, filePath, wide(loaders[runtime.GOARCH])),
		node(endNode, endOfPath, nil))
	return slices.Concat(le.AppendUint16(le.AppendUint32(nil, optionActive), uint16(len(path))), wide(description), path)
}

func isOurs(option []byte) bool {
	return len(option) > descriptionOffset && bytes.HasPrefix(option[descriptionOffset:], wide(description))
}

func node(kind, subkind byte, body []byte) []byte {
	return append(binary.LittleEndian.AppendUint16([]byte{kind, subkind}, uint16(nodeHeaderSize+len(body))), body...)
}

func wide(text string) (encoded []byte) {
	for _, unit := range utf16.Encode([]rune(text + "\x00")) {
		encoded = binary.LittleEndian.AppendUint16(encoded, unit)
	}
	return encoded
}
