//go:build e2e

package netns

import (
	"bytes"
	"compress/gzip"
	"debug/elf"
	"debug/gosym"
	"encoding/binary"
	"encoding/json"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/coreos/ignition/v2/config/v3_5/types"
	"github.com/vincent-petithory/dataurl"

	"github.com/imgctl/imgctl/builder"
	"github.com/imgctl/imgctl/images"
	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/profiles"
)

// callNames holds the names by which each program is also called. The kubelet is the stand-in.
var callNames = map[string][]string{
	"firstbootd":      nil,
	"etcd":            nil,
	"kubernetes-node": {"kubeadm"},
	"kubernetes":      {"kube-apiserver", "kube-controller-manager", "kube-scheduler"},
	"etcdutl":         nil,
	"standin":         {"systemctl", "journalctl", "ctr", "crictl", "helm", "kubelet", "losetup", "mount", "cp"},
}

// usr is a machine's /usr, whose programs see a wall clock that is ahead by so much.
type usr struct {
	dir   string
	ahead time.Duration
}

func newUsr(t testing.TB, ahead time.Duration) usr {
	root := t.TempDir()
	baked, err := fs.Sub(images.Files, "root")
	must(t, err)
	must(t, os.CopyFS(root, baked))

	profile, err := profiles.Load(profileName)
	must(t, err)
	image, err := builder.Describe(profile)
	must(t, err)
	description, err := json.Marshal(image)
	must(t, err)
	writeFile(t, filepath.Join(root, imagemeta.ImagePath), description, 0o644)

	writeFile(t, filepath.Join(root, imagemeta.CABundlePath), nil, 0o644)
	for name, links := range callNames {
		code := readFile(t, program(name))
		if ahead != 0 {
			shiftClock(t, code, ahead)
		}
		writeFile(t, filepath.Join(root, "usr/bin", name), code, 0o755)
		for _, link := range links {
			must(t, os.Symlink(name, filepath.Join(root, "usr/bin", link)))
		}
	}
	return usr{dir: filepath.Join(root, "usr"), ahead: ahead}
}

// shiftClock replaces time.now in a copy of a Go program. No namespace shifts the wall clock, and a
// static program loads no library that could. Nothing else in the program changes.
func shiftClock(t testing.TB, code []byte, ahead time.Duration) {
	now := slices.Concat(
		[]byte{0x31, 0xff},                   // xor edi, edi: CLOCK_REALTIME
		[]byte{0x48, 0x8d, 0x74, 0x24, 0xe0}, // lea rsi, [rsp-32]
		[]byte{0xb8, 228, 0, 0, 0, 0x0f, 5},  // clock_gettime
		[]byte{0xff, 0xc7},                   // inc edi: CLOCK_MONOTONIC
		[]byte{0x48, 0x8d, 0x74, 0x24, 0xf0}, // lea rsi, [rsp-16]
		[]byte{0xb8, 228, 0, 0, 0, 0x0f, 5},  // clock_gettime
		[]byte{0x48, 0x8b, 0x44, 0x24, 0xe0}, // mov rax, [rsp-32]: the seconds
		binary.LittleEndian.AppendUint32([]byte{0x48, 0x05}, uint32(ahead/time.Second)), // add rax
		[]byte{0x48, 0x8b, 0x5c, 0x24, 0xe8},                                            // mov rbx, [rsp-24]: the nanoseconds
		binary.LittleEndian.AppendUint32([]byte{0x48, 0x69, 0x4c, 0x24, 0xf0}, 1e9),     // imul rcx, [rsp-16]
		[]byte{0x48, 0x03, 0x4c, 0x24, 0xf8},                                            // add rcx, [rsp-8]: the monotonic time
		[]byte{0xc3},                                                                    // ret
	)
	file, err := elf.NewFile(bytes.NewReader(code))
	must(t, err)
	text := file.Section(".text")
	lines, err := file.Section(".gopclntab").Data()
	must(t, err)
	table, err := gosym.NewTable(nil, gosym.NewLineTable(lines, text.Addr))
	must(t, err)
	found := slices.DeleteFunc(table.Funcs, func(f gosym.Func) bool { return f.Name != "time.now" || f.End-f.Entry < 2*uint64(len(now)) })
	if len(found) != 1 || file.Machine != elf.EM_X86_64 {
		t.Fatalf("a program for %s has %d functions that could be time.now", file.Machine, len(found))
	}
	copy(code[text.Offset+found[0].Entry-text.Addr:], now)
}

// ignite writes an Ignition config's files.
func ignite(t testing.TB, root, ignition string) {
	var config types.Config
	must(t, json.Unmarshal([]byte(ignition), &config))
	writeFile(t, filepath.Join(root, "etc/passwd"), []byte("root:x:0:0::/root:/bin/sh\n"), 0o644)
	for _, file := range config.Storage.Files {
		source, err := dataurl.DecodeString(*file.Contents.Source)
		must(t, err)
		if compression := file.Contents.Compression; compression != nil && *compression == "gzip" {
			packed, err := gzip.NewReader(bytes.NewReader(source.Data))
			must(t, err)
			source.Data, err = io.ReadAll(packed)
			must(t, err)
		}
		writeFile(t, filepath.Join(root, file.Path), source.Data, fs.FileMode(*file.Mode))
	}
}
