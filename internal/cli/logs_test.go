package cli

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/imgctl/imgctl/internal/pki"
)

func TestLogsFindsTheNode(t *testing.T) {
	s, cp1, _, _, w1 := newFakeCluster(t)
	s.run(0, "logs", "log of cp1", `"lines":200`)
	s.run(0, "logs w1 --source kubelet --lines 7 --follow", `log of w1: {"source":"kubelet","lines":7,"follow":true}`)
	s.run(0, "logs "+w1.addr.String(), "log of w1")
	s.run(0, "logs w1.lab.test", "log of w1")
	s.run(0, "logs --address w1.lab.test", "log of w1")
	s.run(exitInvalid, "logs cp", `no node is known as "cp"`)

	impostor := s.blank("w2", pki.Worker)
	s.set(func() { impostor.status.Name, impostor.status.MachineID = "cp2", "id-cp2" })
	s.run(0, "logs cp2 --address w2.lab.test --address cp1.lab.test", "log of cp2")
	cp1.powerOff()
	s.run(0, "logs", "log of cp2")
	s.run(exitFailure, "logs cp1", "cp1 cannot be reached")
}

func packBundle(t *testing.T, headers ...tar.Header) []byte {
	t.Helper()
	var data bytes.Buffer
	compressed := gzip.NewWriter(&data)
	archive := tar.NewWriter(compressed)
	for _, header := range headers {
		err := archive.WriteHeader(&header)
		if _, writeErr := archive.Write([]byte("data")[:header.Size]); err != nil || writeErr != nil {
			t.Fatal(err, writeErr)
		}
	}
	if err := errors.Join(archive.Close(), compressed.Close()); err != nil {
		t.Fatal(err)
	}
	return data.Bytes()
}

func unpackBundle(t *testing.T, path string) map[string]string {
	t.Helper()
	data, _ := os.ReadFile(path)
	unpacked, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	files := map[string]string{}
	for archive := tar.NewReader(unpacked); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		if err != nil || header.Typeflag != tar.TypeReg || header.Mode != 0o600 {
			t.Fatal(header, err)
		}
		content, _ := io.ReadAll(archive)
		files[strings.TrimPrefix(header.Name, "support/")] = string(content)
	}
}

func TestSupportBundleKeepsEachNodeInItsFolder(t *testing.T) {
	s, cp1, cp2, cp3, w1 := newFakeCluster(t)
	whole := packBundle(t, tar.Header{Name: "logs/kubelet.log", Size: 4})
	s.set(func() {
		cp1.bundle, cp2.bundle = whole, whole[:len(whole)-4]
		w1.bundle = packBundle(t, tar.Header{Name: "../cp1/a", Size: 4}, tar.Header{Name: "/b", Size: 4, Mode: 0o4755}, tar.Header{Name: "..\\c\x1b", Size: 4},
			tar.Header{Name: "link", Typeflag: tar.TypeSymlink, Linkname: "/"}, tar.Header{Name: "hard", Typeflag: tar.TypeLink, Linkname: "../x"})
	})
	cp3.powerOff()
	s.run(0, "support-bundle -o all.tgz", "nodes/cp3 is incomplete")
	files := unpackBundle(t, "all.tgz")
	want := []string{
		"nodes/cp1/logs/kubelet.log", "nodes/cp2/INCOMPLETE.txt", "nodes/cp2/logs/kubelet.log", "nodes/cp3/INCOMPLETE.txt",
		"nodes/w1/.._c_", "nodes/w1/b", "nodes/w1/cp1/a", "status.json", "status.txt",
	}
	if got := slices.Sorted(maps.Keys(files)); !slices.Equal(got, want) || files[want[0]] != "data" || !strings.Contains(files["status.txt"], "w1") {
		t.Errorf("got %q", files)
	}
	if info, err := os.Stat("all.tgz"); err != nil || info.Mode() != 0o600 {
		t.Error(info, err)
	}
	s.run(exitInvalid, "support-bundle cp1 -o all.tgz", "never overwrites")
	if again := unpackBundle(t, "all.tgz"); !maps.Equal(again, files) {
		t.Error("the first bundle has changed")
	}

	s.run(exitInvalid, "support-bundle nobody", "no node is known")
	s.run(exitFailure, "support-bundle --address cp3.lab.test", "no node answers")
	if left, _ := filepath.Glob("support-*"); len(left) > 0 {
		t.Errorf("failures left %v", left)
	}
	stdout, _ := s.run(0, "support-bundle cp1")
	if files := unpackBundle(t, strings.TrimSpace(stdout)); len(files) != 3 {
		t.Errorf("got %q", files)
	}
}
