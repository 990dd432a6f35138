package secureboot

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"debug/pe"
	"encoding/asn1"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/imgctl/imgctl/internal/disk/sparse"
)

// ErrUntrusted is a program that no trusted key has signed as it is.
var ErrUntrusted = errors.New("it is not signed with a trusted key")

// From Microsoft's "Windows Authenticode Portable Executable Signature Format".
var (
	oidIndirectData = asn1.ObjectIdentifier{1, 3, 6, 1, 4, 1, 311, 2, 1, 4}
	oidImageData    = asn1.ObjectIdentifier{1, 3, 6, 1, 4, 1, 311, 2, 1, 15}
)

const (
	// From the start of "PE\0\0" to the checksum, and to the directory entry of the signatures.
	checksumAt, directoryAt = 88, 168
	signatureAlignment      = 8
	maxSignatureSize        = 1 << 20

	certificateRevision = 0x0200
	typeSignedData      = 0x0002
)

// certificateHeader is WIN_CERTIFICATE. Length includes it.
type certificateHeader struct {
	Length         uint32
	Revision, Type uint16
}

type indirectData struct {
	Data struct {
		Type  asn1.ObjectIdentifier
		Value asn1.RawValue
	}
	Digest struct {
		Algorithm pkix.AlgorithmIdentifier
		Sum       []byte
	}
}

// layout says where a program keeps what its digest leaves out.
type layout struct {
	header     int64
	signatures pe.DataDirectory
}

func readLayout(program sparse.Sized) (layout, error) {
	file, err := pe.NewFile(program)
	if err != nil {
		return layout{}, fmt.Errorf("not an EFI program: %w", err)
	}
	optional, ok := file.OptionalHeader.(*pe.OptionalHeader64)
	var start [64]byte
	if !ok || sparse.ReadFull(program, start[:], 0) != nil {
		return layout{}, errors.New("not a 64-bit EFI program")
	}
	l := layout{int64(binary.LittleEndian.Uint32(start[0x3c:])), optional.DataDirectory[pe.IMAGE_DIRECTORY_ENTRY_SECURITY]}
	// Firmware hashes section by section, which comes to the same as from end to end only without gaps.
	end := int64(optional.SizeOfHeaders)
	for _, section := range slices.SortedFunc(slices.Values(file.Sections), func(a, b *pe.Section) int { return cmp.Compare(a.Offset, b.Offset) }) {
		if section.Size > 0 && int64(section.Offset) != end {
			return l, fmt.Errorf("its section %q does not follow the one before", section.Name)
		}
		end += int64(section.Size)
	}
	if end+int64(l.signatures.Size) > program.Size() || l.header+directoryAt+8 > end {
		return l, errors.New("the program is truncated")
	}
	return l, nil
}

func (l layout) digest(program io.ReaderAt, end int64) ([]byte, error) {
	hash := sha256.New()
	for _, part := range [][2]int64{{0, l.header + checksumAt}, {l.header + checksumAt + 4, l.header + directoryAt}, {l.header + directoryAt + 8, end}} {
		if _, err := io.Copy(hash, io.NewSectionReader(program, part[0], part[1]-part[0])); err != nil {
			return nil, err
		}
	}
	return hash.Sum(nil), nil
}

func align(data []byte) []byte {
	return append(data, make([]byte, -len(data)&(signatureAlignment-1))...)
}

// SignProgram returns an EFI program with a signature in the place of any that it had.
func (k Key) SignProgram(program []byte) ([]byte, error) {
	l, err := readLayout(bytes.NewReader(program))
	if err != nil {
		return nil, err
	}
	program = program[:len(program)-int(l.signatures.Size)]
	signed := align(append(make([]byte, 0, len(program)+8<<10), program...))
	var data indirectData
	data.Data.Type, data.Digest.Algorithm = oidImageData, withSHA256
	// The flags are empty, and so is the name of the file, which the format calls obsolete.
	data.Data.Value.FullBytes = der(struct {
		Flags asn1.BitString
		File  asn1.RawValue
	}{File: tagged(0, der(tagged(2, der(asn1.RawValue{Class: asn1.ClassContextSpecific}, "")), ""))}, "")
	if data.Digest.Sum, err = l.digest(bytes.NewReader(signed), int64(len(signed))); err != nil {
		return nil, err
	}
	// What is signed lacks the outer tag and length.
	message := slices.Concat(der(data.Data, ""), der(data.Digest, ""))
	signature, err := k.sign(contentInfo{oidIndirectData, tagged(0, der(data, ""))}, message,
		[]attribute{{oidContentType, []asn1.RawValue{{FullBytes: der(oidIndirectData, "")}}}, digestAttribute(message)})
	if err != nil {
		return nil, err
	}
	body := align(der(contentInfo{oidSignedData, tagged(0, der(signature, ""))}, ""))
	header := certificateHeader{uint32(binary.Size(certificateHeader{}) + len(body)), certificateRevision, typeSignedData}
	binary.LittleEndian.PutUint32(signed[l.header+checksumAt:], 0)
	if _, err := binary.Encode(signed[l.header+directoryAt:], binary.LittleEndian, pe.DataDirectory{VirtualAddress: uint32(len(signed)), Size: header.Length}); err != nil {
		return nil, err
	}
	signed, err = binary.Append(signed, binary.LittleEndian, header)
	return append(signed, body...), err
}

// VerifyProgram returns nil if a program's first signature is by one of the certificates, which are
// in DER. Like firmware, it ignores their dates.
func VerifyProgram(program sparse.Sized, trusted [][]byte) error {
	l, err := readLayout(program)
	if err != nil {
		return err
	}
	start, size := int64(l.signatures.VirtualAddress), int64(l.signatures.Size)
	if size <= int64(binary.Size(certificateHeader{})) || size > maxSignatureSize || start+size != program.Size() {
		return fmt.Errorf("%w: it has no signature", ErrUntrusted)
	}
	entry := make([]byte, size)
	sum, err := l.digest(program, start)
	if err := errors.Join(err, sparse.ReadFull(program, entry, start)); err != nil {
		return err
	}
	var (
		outer     contentInfo
		signature signedData
		message   asn1.RawValue
		data      indirectData
	)
	if !parse(entry[binary.Size(certificateHeader{}):], &outer) || !parse(outer.Content.Bytes, &signature) ||
		!parse(signature.Content.Content.Bytes, &message) || !parse(message.FullBytes, &data) || len(signature.Signers) != 1 {
		return fmt.Errorf("%w: its signature cannot be read", ErrUntrusted)
	}
	if !bytes.Equal(data.Digest.Sum, sum) {
		return fmt.Errorf("%w: it was altered after it was signed", ErrUntrusted)
	}
	for _, encoded := range trusted {
		if certificate, err := x509.ParseCertificate(encoded); err == nil && signature.Signers[0].vouches(message.Bytes, certificate) {
			return nil
		}
	}
	return fmt.Errorf("%w: another key signed it", ErrUntrusted)
}

func parse[T any](data []byte, into *T) bool {
	_, err := asn1.Unmarshal(data, into)
	return err == nil
}
