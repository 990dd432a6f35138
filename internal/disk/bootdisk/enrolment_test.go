package bootdisk

import (
	"bytes"
	"encoding/binary"
	"strings"
	"testing"

	"github.com/imgctl/imgctl/internal/disk/disktest"
	"github.com/imgctl/imgctl/internal/disk/uki"
)

func TestDamagedKeysAreNotTakenForAnUnsignedImage(t *testing.T) {
	stub := disktest.EFIProgram(nil)
	if files, err := EnrolmentFiles(stub); err != nil || files != nil {
		t.Errorf("without the section: %v, %v", files, err)
	}
	signed := must(uki.Assemble(stub, EnrolmentSections(map[string][]byte{"db.auth": {1}})))
	// A section's size follows its name of eight bytes.
	binary.LittleEndian.PutUint32(signed[bytes.Index(signed, []byte(enrolmentSection))+8:], 1<<20)
	if _, err := EnrolmentFiles(signed); err == nil || !strings.Contains(err.Error(), "section .enrol claims") {
		t.Errorf("got %v", err)
	}
}
