package manifests

import "github.com/imgctl/imgctl/internal/nodeconfig"

// Release is the Helm release of a pod network.
type Release struct {
	// Name is also that of its chart in imagemeta.ChartsDir, and of the step that installs it.
	Name      string
	Namespace string
	// ValuesPath is among a control plane's Files.
	ValuesPath string
	// PodLabel selects its pods, as KEY=VALUE.
	PodLabel string
}

// provider is a pod network that this release can install.
type provider struct {
	release Release
	files   func(Node) ([]File, error)
	// containers are those that its pods run, and profile is a shipped one that bakes them.
	containers        []string
	profile           string
	replacesKubeProxy bool
}

var providers = map[string]provider{
	nodeconfig.ProviderCilium:  ciliumProvider,
	nodeconfig.ProviderFlannel: flannelProvider,
}

// Network returns the release of a config's pod network.
func Network(config nodeconfig.Config) Release { return providers[config.CNI.Provider].release }

func networkFiles(n Node) ([]File, error) { return providers[n.Config.CNI.Provider].files(n) }
