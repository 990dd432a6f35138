// Package disktest has what tests of disk images share: independent readers, and small inputs.
package disktest

import (
	"bytes"
	"debug/pe"
	"encoding/binary"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Missing skips a test for want of something, or fails it in CI, where nothing may be skipped.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("%s is not installed", what)
	}
	t.Skipf("%s is not installed", what)
}

// Run runs a program that must succeed, and returns all that it printed.
func Run(t testing.TB, name string, args ...string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		// An ordinary user's PATH lacks sbin on Debian.
		if path, err = exec.LookPath(filepath.Join("/usr/sbin", name)); err != nil {
			Missing(t, name)
		}
	}
	cmd := exec.CommandContext(t.Context(), path, args...)
	cmd.Env = append(os.Environ(), "LC_ALL=C")
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s %s: %v\n%s", name, strings.Join(args, " "), err, out)
	}
	return string(out)
}

// Noise returns the same random-looking bytes for the same seed.
func Noise(seed byte, size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return data
}

// WriteFile writes a file in a new temporary folder and returns its path.
func WriteFile(t testing.TB, name string, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// Flip inverts one byte of a file until the test ends.
func Flip(t testing.TB, path string, offset int64) {
	t.Helper()
	flip := func() {
		f, err := os.OpenFile(path, os.O_RDWR, 0)
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = f.Close() }()
		var b [1]byte
		if _, err := f.ReadAt(b[:], offset); err != nil {
			t.Fatal(err)
		}
		if _, err := f.WriteAt([]byte{^b[0]}, offset); err != nil {
			t.Fatal(err)
		}
	}
	flip()
	t.Cleanup(flip)
}

// EFIProgram returns an amd64 EFI application made of up to 512 bytes of machine code.
func EFIProgram(code []byte) []byte {
	const headerSize, fileAlignment, page = 1024, 512, 4096
	dos := [64]byte{'M', 'Z', 0x3c: 64}
	var b bytes.Buffer
	b.Write(dos[:])
	b.WriteString("PE\x00\x00")
	_ = binary.Write(&b, binary.LittleEndian, struct {
		File     pe.FileHeader
		Optional pe.OptionalHeader64
		Text     pe.SectionHeader32
	}{
		pe.FileHeader{
			Machine:              pe.IMAGE_FILE_MACHINE_AMD64,
			NumberOfSections:     1,
			SizeOfOptionalHeader: uint16(binary.Size(pe.OptionalHeader64{})),
			Characteristics:      pe.IMAGE_FILE_EXECUTABLE_IMAGE | pe.IMAGE_FILE_LARGE_ADDRESS_AWARE,
		},
		pe.OptionalHeader64{
			Magic:               0x20b,
			AddressOfEntryPoint: page,
			SectionAlignment:    page,
			FileAlignment:       fileAlignment,
			SizeOfImage:         2 * page,
			SizeOfHeaders:       headerSize,
			Subsystem:           pe.IMAGE_SUBSYSTEM_EFI_APPLICATION,
			NumberOfRvaAndSizes: 16,
		},
		pe.SectionHeader32{
			Name:             [8]byte{'.', 't', 'e', 'x', 't'},
			VirtualSize:      fileAlignment,
			VirtualAddress:   page,
			SizeOfRawData:    fileAlignment,
			PointerToRawData: headerSize,
			Characteristics:  pe.IMAGE_SCN_CNT_CODE | pe.IMAGE_SCN_MEM_READ | pe.IMAGE_SCN_MEM_EXECUTE,
		},
	})
	program := make([]byte, headerSize+fileAlignment)
	copy(program, b.Bytes())
	copy(program[headerSize:], code)
	return program
}
