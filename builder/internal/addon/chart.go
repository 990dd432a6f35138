package addon

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/imgctl/imgctl/builder/internal/tree"
	"github.com/imgctl/imgctl/internal/imagemeta"
)

// chartLimit is Helm's own.
const chartLimit = 100 << 20

var chartName = regexp.MustCompile(`^[A-Za-z0-9][-._A-Za-z0-9]*$`)

// chart is a Helm chart, with its files by their paths from its folder.
type chart struct {
	name  string
	files map[string][]byte
	size  int
}

func readChart(source string) (*chart, error) {
	c := &chart{files: map[string][]byte{}}
	read := c.readArchive
	if info, err := os.Stat(source); err == nil && info.IsDir() {
		read = c.readFolder
	}
	err := read(source)
	if err == nil {
		err = c.readMetadata()
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	return c, nil
}

// AddChart adds the chart in a downloaded archive to files, and returns its name.
func AddChart(files *tree.Tree, path string) (string, error) {
	c := &chart{files: map[string][]byte{}}
	if err := c.readArchive(path); err != nil {
		return "", err
	}
	if err := c.readMetadata(); err != nil {
		return "", err
	}
	return c.name, c.addTo(files, c.name)
}

func (c *chart) add(name string, contents io.Reader) error {
	data, err := io.ReadAll(io.LimitReader(contents, int64(chartLimit-c.size+1)))
	if c.size += len(data); c.size > chartLimit {
		return fmt.Errorf("it has more than the %d MiB that Helm reads: list what the chart does not need in .helmignore", chartLimit>>20)
	}
	c.files[name] = data
	return err
}

func (c *chart) readArchive(source string) error {
	file, err := os.Open(source)
	if err != nil {
		return err
	}
	defer file.Close()
	const damaged = "it is not a whole .tgz file (%w): name a chart's folder, or what `helm package` or `helm pull` wrote"
	plain, err := gzip.NewReader(file)
	if err != nil {
		return fmt.Errorf(damaged, err)
	}
	for archive := tar.NewReader(plain); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return fmt.Errorf(damaged, err)
		}
		if header.Typeflag == tar.TypeDir || header.Typeflag == tar.TypeXGlobalHeader {
			continue
		}
		_, name, _ := strings.Cut(strings.TrimPrefix(header.Name, "./"), "/")
		if header.Typeflag != tar.TypeReg || !fs.ValidPath(name) || !filepath.IsLocal(header.Name) {
			return fmt.Errorf("its entry %q is not a file in the chart's folder: make the archive with `helm package`", header.Name)
		}
		if err := c.add(name, archive); errors.Is(err, io.ErrUnexpectedEOF) {
			return fmt.Errorf(damaged, err)
		} else if err != nil {
			return err
		}
	}
}

func (c *chart) readMetadata() error {
	var metadata struct {
		Name         string
		Dependencies []struct{ Name string }
	}
	data, ok := c.files["Chart.yaml"]
	if !ok {
		return errNoChart
	}
	if err := yaml.Unmarshal(data, &metadata); err != nil {
		return fmt.Errorf("its Chart.yaml cannot be read (%w): check it with `helm lint`", err)
	}
	if c.name = metadata.Name; !chartName.MatchString(c.name) {
		return fmt.Errorf("its Chart.yaml has the name %q: give it one of letters, digits and hyphens", c.name)
	}
	names := slices.Collect(maps.Keys(c.files))
	for _, needed := range metadata.Dependencies {
		if !slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, "charts/"+needed.Name) }) {
			return fmt.Errorf("its charts folder lacks the dependency %s, which no node would download: run `helm dependency build`", needed.Name)
		}
	}
	return nil
}

var errNoChart = errors.New("it has no Chart.yaml: name the chart's own folder, or its .tgz file")

func (c *chart) addTo(files *tree.Tree, folder string) error {
	nodes := map[string]tree.Node{}
	for name, data := range c.files {
		nodes[path.Join(imagemeta.ChartsDir, folder, name)] = tree.File(data, 0o644)
	}
	return files.AddAll(nodes)
}
