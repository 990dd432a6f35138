package manifests

import (
	"sigs.k8s.io/yaml"

	"github.com/imgctl/imgctl/internal/kubeconfig"
	"github.com/imgctl/imgctl/internal/nodeconfig"
)

// KubeletKubeconfig returns a worker's kubelet.conf. It also serves as the file at DiscoveryPath.
func KubeletKubeconfig(config nodeconfig.Config, caPEM, certPEM, keyPEM []byte) ([]byte, error) {
	return yaml.Marshal(anonymousKubeconfig(config.Cluster, config, caPEM).As("kubelet", kubeconfig.User{Certificate: certPEM, Key: keyPEM}))
}

func anonymousKubeconfig(name string, config nodeconfig.Config, caPEM []byte) kubeconfig.File {
	return kubeconfig.New(name, kubeconfig.Cluster{Server: "https://" + APIAddress(config), CA: caPEM})
}
