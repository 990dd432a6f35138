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

// Network returns the release of a config's pod network.
func Network(nodeconfig.Config) Release {
	return Release{Name: "cilium", Namespace: "kube-system", ValuesPath: CiliumValuesPath, PodLabel: "app.kubernetes.io/part-of=cilium"}
}

func networkFiles(n Node) ([]File, error) { return ciliumFiles(n) }
