package secureboot

import (
	"bytes"
	"crypto/x509"
	"encoding/binary"
	"slices"
	"time"
	"unicode/utf16"

	"github.com/google/uuid"

	"github.com/imgctl/imgctl/internal/disk"
)

// The variables that hold Secure Boot's keys.
const (
	PK  = "PK"
	KEK = "KEK"
	DB  = "db"
)

// From the UEFI specification, sections 3.3, 8.2 and 32.
var (
	globalVariables = uuid.MustParse("8be4df61-93ca-11d2-aa0d-00e098032b8c")
	imageDatabases  = uuid.MustParse("d719b2cb-3d3a-4596-a3bc-dad00e67656f")
	x509Signatures  = uuid.MustParse("a5c059a1-94e4-4aa7-87b5-ab155c2bf072")
	pkcs7Signatures = uuid.MustParse("4aafd29d-68df-49ee-8aa9-347d375665a7")
)

const (
	// keyAttributes are non-volatile, boot and run-time access, and time-based authenticated writes.
	keyAttributes = uint32(0x27)
	typeGUID      = 0x0ef1
	guidSize      = 16
)

// little encodes a value of fixed size, which cannot fail.
func little[T any](value T) []byte {
	data, _ := binary.Append(nil, binary.LittleEndian, value)
	return data
}

// SignatureLists returns a variable's value: an EFI_SIGNATURE_LIST for each certificate.
func SignatureLists(owner uuid.UUID, certificates ...*x509.Certificate) []byte {
	var lists bytes.Buffer
	for _, certificate := range certificates {
		entry := uint32(guidSize + len(certificate.Raw))
		lists.Write(slices.Concat(disk.GUID(x509Signatures), little([]uint32{guidSize + 12 + entry, 0, entry}), disk.GUID(owner), certificate.Raw))
	}
	return lists.Bytes()
}

// SignVariable returns an .auth file: EFI_VARIABLE_AUTHENTICATION_2, and then the value.
func (k Key) SignVariable(name string, value []byte, at time.Time) ([]byte, error) {
	vendor := globalVariables
	if name == DB {
		vendor = imageDatabases
	}
	at = at.UTC()
	stamp := slices.Concat(little(uint16(at.Year())), []byte{byte(at.Month()), byte(at.Day()), byte(at.Hour()), byte(at.Minute()), byte(at.Second())}, make([]byte, 9))
	message := slices.Concat(little(utf16.Encode([]rune(name))), disk.GUID(vendor), little(keyAttributes), stamp, value)
	signature, err := k.sign(contentInfo{Type: oidData}, message, nil)
	if err != nil {
		return nil, err
	}
	body := slices.Concat(disk.GUID(pkcs7Signatures), der(signature, ""))
	header := certificateHeader{uint32(binary.Size(certificateHeader{}) + len(body)), certificateRevision, typeGUID}
	return slices.Concat(stamp, little(header), body, value), nil
}
