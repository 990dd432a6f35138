package inspect

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/imgctl/imgctl/firstboot/internal/state"
	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/manifests"
)

func (m *machine) bundle() map[string]string {
	var out bytes.Buffer
	if err := m.SupportBundle(m.t.Context(), &out); err != nil {
		m.t.Fatal(err)
	}
	unzipped, err := gzip.NewReader(&out)
	if err != nil {
		m.t.Fatal(err)
	}
	files := map[string]string{}
	for archive := tar.NewReader(unzipped); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		data, readErr := io.ReadAll(archive)
		if err := errors.Join(err, readErr); err != nil {
			m.t.Fatal(err)
		}
		files[header.Name] = string(data)
	}
}

func TestBundleHoldsNoPlantedSecret(t *testing.T) {
	m := newMachine(t)
	text := m.plant()
	m.Stream = func(_ context.Context, w io.Writer, program string, _ ...string) error {
		if program == "crictl" {
			return errors.New("refused " + password)
		}
		_, err := io.WriteString(w, text)
		return err
	}
	for _, path := range []string{state.Path, manifests.KubeadmConfigPath, "/etc/kubernetes/manifests/etcd.yaml", etcdDir + "0.log"} {
		m.write(path, text)
	}
	for _, path := range []string{
		nodeconfig.SecretsPath, nodeconfig.KeyPath, manifests.EncryptionConfigPath, "/var/lib/imgctl/machine.key",
		"/etc/kubernetes/admin.conf", "/etc/kubernetes/manifests/mine.yaml", podsDir + "/shop_web" + podUID + "web/0.log",
	} {
		m.write(path, "hunter2, which nothing would recognise\n")
	}
	if err := m.Root.Symlink(nodeconfig.KeyPath, nodeconfig.Path); err != nil {
		t.Fatal(err)
	}
	files := m.bundle()
	for name, text := range files {
		checkClean(t, name, text)
	}
	for name, want := range map[string]string{
		"status.json": `"name": "cp1"`, "files" + state.Path: "harmless", "journal/kubelet.log": "harmless", "journal/kernel.log": "harmless",
		"machine/routes.txt": "harmless", "pods" + strings.TrimPrefix(etcdDir, podsDir) + "0.log": "harmless",
		notesName: "machine/containers.txt: refused <redacted>",
	} {
		if !strings.Contains(files[name], want) {
			t.Errorf("%s is %q, want %q", name, files[name], want)
		}
	}
}

func TestBundleEndsThoughEveryProgramHangs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, start := newMachine(t), time.Now()
		m.Stream = func(ctx context.Context, _ io.Writer, _ string, _ ...string) error {
			<-ctx.Done()
			return ctx.Err()
		}
		notes := m.bundle()[notesName]
		if time.Since(start) > bundleTimeout || !strings.Contains(notes, "kubelet.log: context deadline") || !strings.Contains(notes, "containers.txt: left out") {
			t.Errorf("after %v: %s", time.Since(start), notes)
		}
	})
}

func TestLargePartKeepsItsEnd(t *testing.T) {
	m := newMachine(t)
	m.Stream = func(_ context.Context, w io.Writer, _ string, args ...string) error {
		if slices.Contains(args, "--unit=kubelet.service") {
			for range 2 * maxPart / 1000 {
				_, _ = io.WriteString(w, strings.Repeat(" ", 999)+"\n")
			}
		}
		_, err := io.WriteString(w, "last\n")
		return err
	}
	files := m.bundle()
	if log := files["journal/kubelet.log"]; len(log) != maxPart || !strings.HasSuffix(log, "last\n") || !strings.Contains(files[notesName], "kubelet.log: only its last") {
		t.Errorf("%d bytes; notes: %s", len(log), files[notesName])
	}
}
