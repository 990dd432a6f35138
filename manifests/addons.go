package manifests

import (
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/internal/nodeconfig"
)

const (
	// AddonsDir holds a folder for each add-on whose objects are imgctl's own, or patches to upstream's.
	AddonsDir = generatedDir + "/addons"

	systemNamespace = "kube-system"
)

// Addon is something that is installed in a cluster once. Of its chart, its kustomization and its
// manifests, those that it has are installed in that order.
type Addon struct {
	Release
	// Chart is a folder or an archive. BaseValues, if set, lies under the release's values.
	Chart, BaseValues string
	// Kustomization is a folder that `kubectl kustomize` turns into objects.
	Kustomization string
	// Manifests are files of objects.
	Manifests []string
	// Definitions are files of CRDs that the chart's operator would make, more slowly, and then owns.
	// Those that the image holds are created when the chart is first installed.
	Definitions []string `json:"-"`
	// Files are those of the above that the image does not hold. They are among the node's Files.
	Files []File
}

// NetworkAddon returns the pod network. With the provider none, it holds nothing to install.
func NetworkAddon(n Node) (Addon, error) {
	network := providers[n.Config.CNI.Provider]
	addon := Addon{Release: network.release}
	if network.fill == nil {
		return addon, nil
	}
	return addon, network.fill(&addon, n)
}

// HasAddons reports whether Addons would return any.
func HasAddons(config nodeconfig.Config) bool {
	return config.LoadBalancer.Provider != "" || config.Addons.MetricsServer || len(config.Addons.Manifests) > 0
}

// Addons returns what follows the pod network, in order.
func Addons(n Node) ([]Addon, error) {
	var addons []Addon
	for _, candidate := range []struct {
		name   string
		wanted bool
		fill   func(*Addon, Node) error
	}{
		{"load-balancer", n.Config.LoadBalancer.Provider != "", loadBalancers[n.Config.LoadBalancer.Provider].fill},
		{"metrics-server", n.Config.Addons.MetricsServer, fillMetricsServer},
		{"manifests", len(n.Config.Addons.Manifests) > 0, func(a *Addon, n Node) error { return a.carry(n, n.Config.Addons.Manifests) }},
	} {
		if !candidate.wanted {
			continue
		}
		addon := Addon{Release: Release{Name: candidate.name, Namespace: systemNamespace}}
		if err := candidate.fill(&addon, n); err != nil {
			return nil, fmt.Errorf("the add-on %s: %w", addon.Name, err)
		}
		addons = append(addons, addon)
	}
	// The user's manifests may be what brings the pod network, which the others need.
	if n.Config.CNI.Provider == nodeconfig.ProviderNone {
		slices.Reverse(addons)
	}
	return addons, nil
}

func addonFiles(n Node) ([]File, error) {
	network, networkErr := NetworkAddon(n)
	others, othersErr := Addons(n)
	files := network.Files
	for _, addon := range others {
		files = append(files, addon.Files...)
	}
	return files, errors.Join(networkErr, othersErr)
}

func (a *Addon) write(path string, documents ...any) error {
	files, err := yamlFile(path, documents...)
	a.Files = append(a.Files, files...)
	return err
}

// useChart installs a baked chart with layers of values.
func (a *Addon) useChart(name string, layers ...any) error {
	a.Chart, a.ValuesPath = path.Join(imagemeta.ChartsDir, name), valuesPath(a.Name)
	values, err := mergeFields(layers...)
	if err != nil {
		return err
	}
	return a.write(a.ValuesPath, values)
}

func valuesPath(release string) string { return generatedDir + "/" + release + "-values.yaml" }

func (a *Addon) addObjects(objects ...any) error {
	file := path.Join(AddonsDir, a.Name, "objects.yaml")
	a.Manifests = append(a.Manifests, file)
	return a.write(file, objects...)
}

// carry adds manifests that the cluster file names.
func (a *Addon) carry(n Node, paths []string) error {
	a.Manifests = append(a.Manifests, paths...)
	files, err := carriedFiles(n, paths)
	a.Files = append(a.Files, files...)
	return err
}
