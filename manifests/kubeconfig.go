package manifests

import (
	"sigs.k8s.io/yaml"

	"github.com/imgctl/imgctl/internal/nodeconfig"
)

type kubeconfig struct {
	typeMeta
	Clusters       []kubeconfigEntry `json:"clusters"`
	Users          []kubeconfigEntry `json:"users,omitempty"`
	Contexts       []kubeconfigEntry `json:"contexts,omitempty"`
	CurrentContext string            `json:"current-context,omitempty"`
}

// kubeconfigEntry holds a name and one of the other three.
type kubeconfigEntry struct {
	Name    string            `json:"name"`
	Cluster kubeconfigCluster `json:"cluster,omitzero"`
	User    kubeconfigUser    `json:"user,omitzero"`
	Context kubeconfigContext `json:"context,omitzero"`
}

type kubeconfigCluster struct {
	Server string `json:"server"`
	CA     []byte `json:"certificate-authority-data"`
}

type kubeconfigUser struct {
	Certificate []byte `json:"client-certificate-data"`
	Key         []byte `json:"client-key-data"`
}

type kubeconfigContext struct {
	Cluster string `json:"cluster"`
	User    string `json:"user"`
}

// KubeletKubeconfig returns a worker's kubelet.conf. It also serves as the file at DiscoveryPath.
func KubeletKubeconfig(config nodeconfig.Config, caPEM, certPEM, keyPEM []byte) ([]byte, error) {
	const user = "kubelet"
	file := anonymousKubeconfig(config.Cluster, config, caPEM)
	file.CurrentContext = user + "@" + config.Cluster
	file.Users = []kubeconfigEntry{{Name: user, User: kubeconfigUser{Certificate: certPEM, Key: keyPEM}}}
	file.Contexts = []kubeconfigEntry{{Name: file.CurrentContext, Context: kubeconfigContext{Cluster: config.Cluster, User: user}}}
	return yaml.Marshal(file)
}

// anonymousKubeconfig says where the API is and how to trust it.
func anonymousKubeconfig(name string, config nodeconfig.Config, caPEM []byte) kubeconfig {
	return kubeconfig{
		typeMeta: typeMeta{"v1", "Config"},
		Clusters: []kubeconfigEntry{{Name: name, Cluster: kubeconfigCluster{Server: "https://" + APIAddress(config), CA: caPEM}}},
	}
}
