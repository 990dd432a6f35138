package cluster

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"os"
	"path"
	"path/filepath"

	"github.com/imgctl/imgctl/internal/chartfolder"
	"github.com/imgctl/imgctl/internal/nodeconfig"
)

// chart carries a Helm chart, and returns its path on a control plane.
func (l loader) chart(field, ref string) string {
	if ref == "" {
		return ""
	}
	name := path.Join(nodeconfig.CarriedAddonsDir, "network", "chart.tgz")
	l.add(name, ref, carried{field: field, source: l.locate(ref), read: readChart})
	return name
}

// readChart returns an archive that Helm takes. The same folder always gives the same bytes.
func readChart(source string) ([]byte, error) {
	errNoChart := errors.New("is no Helm chart; name a folder that holds a Chart.yaml, or the archive from `helm package`")
	if info, err := os.Stat(source); err != nil || !info.IsDir() {
		data, err := readCarried(source)
		if err == nil && !holdsChart(data) {
			err = errNoChart
		}
		return data, err
	}
	if _, err := os.Stat(filepath.Join(source, "Chart.yaml")); err != nil {
		return nil, errNoChart
	}
	var packed bytes.Buffer
	compressed := gzip.NewWriter(&packed)
	archive := tar.NewWriter(compressed)
	err := chartfolder.Walk(source, []string{".*"}, func(name string) error {
		if packed.Len() > maxCarried {
			return nil
		}
		data, err := readCarried(filepath.Join(source, name))
		if err == nil {
			err = archive.WriteHeader(&tar.Header{Name: "chart/" + name, Mode: 0o644, Size: int64(len(data))})
		}
		if err == nil {
			_, err = archive.Write(data)
		}
		return err
	})
	if err = errors.Join(err, archive.Close(), compressed.Close()); err == nil && packed.Len() > maxCarried {
		err = errors.New("larger than the limit of 1 MiB when packed; bake it in the profile instead")
	}
	return packed.Bytes(), err
}

func holdsChart(data []byte) bool {
	plain, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return false
	}
	for archive := tar.NewReader(plain); ; {
		entry, err := archive.Next()
		if err != nil {
			return false
		}
		if found, _ := path.Match("*/Chart.yaml", entry.Name); found {
			return true
		}
	}
}
