package diskimage

import (
	"bytes"
	"encoding/binary"
	"strings"
	"testing"
)

func TestDamagedIngredientsAreNotTakenForNone(t *testing.T) {
	c := compose(t, testSpec(t))
	read := func(change func(header []byte)) error {
		image := bytes.Clone(c.head.UKI)
		change(image[bytes.Index(image, []byte(ingredientsSection)):])
		return readSections(bytes.NewReader(image), &Info{RootHash: c.RootHash()})
	}
	if err := read(func(header []byte) { copy(header, ".other") }); err != nil {
		t.Errorf("without the section: %v", err)
	}
	// A section's size follows its name of eight bytes.
	err := read(func(header []byte) { binary.LittleEndian.PutUint32(header[8:], 1<<20) })
	if err == nil || !strings.Contains(err.Error(), "section .holds claims") {
		t.Errorf("got %v", err)
	}
}
