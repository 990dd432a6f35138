// Package addon lays out the manifests and Helm charts that a profile brings.
package addon

import (
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/imgctl/imgctl/builder/internal/objects"
	"github.com/imgctl/imgctl/builder/internal/tree"
	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/internal/invalid"
	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/profiles"
)

const custom = nodeconfig.ProviderCustom

// ManifestPath is where an image holds a manifest.
func ManifestPath(name string) string { return imagemeta.ManifestsDir + "/" + name + ".yaml" }

// Files returns the profile's charts and its custom pod network, at their paths in the image. taken
// names the charts that the image has anyway.
func Files(profile *profiles.Profile, pins map[string]profiles.Download, taken []string) (*tree.Tree, error) {
	files := tree.New()
	if err := addCustom(files, profile.CustomCNI); err != nil {
		return nil, invalid.Errorf("defaults.cni.custom: %w", err)
	}
	taken = append([]string{custom, path.Base(imagemeta.CustomValuesPath)}, taken...)
	take := func(source, name string) error {
		if slices.Contains(taken, name) {
			return invalid.Errorf("charts: %s: the name %s is taken in this image; remove the entry, or change the name in its Chart.yaml", source, name)
		}
		taken = append(taken, name)
		return nil
	}
	for _, source := range profile.Charts {
		c, err := readChart(source)
		if err != nil {
			return nil, invalid.Errorf("charts: %w", err)
		}
		if err := errors.Join(take(source, c.name), c.addTo(files, c.name)); err != nil {
			return nil, err
		}
	}
	for _, address := range profile.ChartURLs {
		// Its folder stands for it until a build has downloaded it.
		if name := pins[address].Chart; name != "" {
			if err := errors.Join(take(address, name), files.Add(ChartPath(name), tree.Dir(0o755))); err != nil {
				return nil, err
			}
		}
	}
	return files, nil
}

// ChartPath is where an image holds a chart.
func ChartPath(name string) string { return imagemeta.ChartsDir + "/" + name }

func addCustom(files *tree.Tree, network profiles.CustomCNI) error {
	var all []objects.Object
	for _, source := range network.Manifests {
		data, err := os.ReadFile(source)
		if err != nil {
			return err
		}
		found, err := objects.Split(data)
		if err != nil {
			return fmt.Errorf("%s: %w; name a file that `kubectl apply -f` takes", source, err)
		}
		all = append(all, found...)
	}
	if len(all) > 0 {
		if err := files.Add(ManifestPath(custom), tree.File(objects.Join(all), 0o644)); err != nil {
			return err
		}
	}
	if network.Chart == "" {
		return nil
	}
	c, err := readChart(network.Chart)
	if err != nil {
		return err
	}
	values := []byte("{}\n")
	if len(network.Values) > 0 {
		if values, err = yaml.JSONToYAML(network.Values); err != nil {
			return err
		}
	}
	if err := files.Add(imagemeta.CustomValuesPath, tree.File(values, 0o644)); err != nil {
		return err
	}
	return c.addTo(files, custom)
}

// Names returns the sorted names of the manifests and the charts among paths in an image.
func Names(paths []string) (manifests, charts []string) {
	for _, file := range paths {
		switch dir := path.Dir(file); {
		case dir == imagemeta.ManifestsDir:
			manifests = append(manifests, strings.TrimSuffix(path.Base(file), ".yaml"))
		case dir == imagemeta.ChartsDir && file != imagemeta.CustomValuesPath:
			charts = append(charts, path.Base(file))
		}
	}
	slices.Sort(manifests)
	slices.Sort(charts)
	return manifests, charts
}
