package yamlfile

import (
	"bytes"
	"strings"
	"unicode"
	"unicode/utf8"

	utf "golang.org/x/text/encoding/unicode"
)

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// toText turns a file's bytes into UTF-8 with Unix line ends.
func (d *Document) toText(data []byte) (string, bool) {
	if len(data) > maxSize {
		d.faultAt(0, "", "larger than the limit of %d MiB; check that this is the file you meant", maxSize>>20)
		return "", false
	}
	if order, ok := utf16Order(data); ok {
		decoded, err := utf.UTF16(order, utf.IgnoreBOM).NewDecoder().Bytes(data)
		if err != nil || len(data)%2 != 0 {
			d.faultAt(0, "", "looks like UTF-16 but is cut short; save it as UTF-8")
			return "", false
		}
		data = decoded
	}
	text := lineEnds.Replace(strings.TrimLeft(string(data), "\uFEFF"))
	for i, r := range text {
		control := unicode.IsControl(r) && r != '\n' && r != '\t'
		if control || r == utf8.RuneError {
			line := 1 + strings.Count(text[:i], "\n")
			d.faultAt(line, "", "holds a control character, or text in another encoding; save the file as plain UTF-8")
			return "", false
		}
	}
	return text, true
}

// utf16Order recognises UTF-16 as the YAML specification does: by its byte order mark, or by the
// zero half of a first character in ASCII.
func utf16Order(data []byte) (utf.Endianness, bool) {
	switch {
	case len(data) < 2:
	case bytes.HasPrefix(data, []byte{0xFF, 0xFE}), data[0] != 0 && data[1] == 0:
		return utf.LittleEndian, true
	case bytes.HasPrefix(data, []byte{0xFE, 0xFF}), data[0] == 0 && data[1] != 0:
		return utf.BigEndian, true
	}
	return utf.BigEndian, false
}
