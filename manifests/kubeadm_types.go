package manifests

import (
	"net/netip"

	"github.com/imgctl/imgctl/internal/nodeconfig"
)

// These are the fields of kubeadm's v1beta4 that we set. Its own types would bring in all of
// k8s.io/kubernetes.

type initConfiguration struct {
	typeMeta
	LocalAPIEndpoint apiEndpoint      `json:"localAPIEndpoint"`
	NodeRegistration nodeRegistration `json:"nodeRegistration"`
	SkipPhases       []string         `json:"skipPhases"`
	Patches          patches          `json:"patches"`
	Timeouts         timeouts         `json:"timeouts"`
}

type joinConfiguration struct {
	typeMeta
	Discovery        discovery        `json:"discovery"`
	NodeRegistration nodeRegistration `json:"nodeRegistration"`
	Patches          patches          `json:"patches"`
	Timeouts         timeouts         `json:"timeouts"`
}

type discovery struct {
	File fileDiscovery `json:"file"`
}

type fileDiscovery struct {
	KubeConfigPath string `json:"kubeConfigPath"`
}

type apiEndpoint struct {
	AdvertiseAddress netip.Addr `json:"advertiseAddress"`
	BindPort         int        `json:"bindPort"`
}

type nodeRegistration struct {
	Name                  string             `json:"name"`
	CRISocket             string             `json:"criSocket"`
	Taints                []nodeconfig.Taint `json:"taints"`
	KubeletExtraArgs      []arg              `json:"kubeletExtraArgs"`
	IgnorePreflightErrors []string           `json:"ignorePreflightErrors"`
	ImagePullPolicy       string             `json:"imagePullPolicy"`
}

type arg struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

type patches struct {
	Directory string `json:"directory"`
}

type timeouts struct {
	ControlPlaneComponentHealthCheck string `json:"controlPlaneComponentHealthCheck"`
	KubernetesAPICall                string `json:"kubernetesAPICall"`
}

type clusterConfiguration struct {
	typeMeta
	ClusterName          string     `json:"clusterName"`
	KubernetesVersion    string     `json:"kubernetesVersion"`
	ImageRepository      string     `json:"imageRepository"`
	CertificatesDir      string     `json:"certificatesDir,omitempty"`
	ControlPlaneEndpoint string     `json:"controlPlaneEndpoint"`
	EncryptionAlgorithm  string     `json:"encryptionAlgorithm"`
	Networking           networking `json:"networking"`
	APIServer            component  `json:"apiServer"`
	ControllerManager    component  `json:"controllerManager"`
	Scheduler            component  `json:"scheduler"`
	Etcd                 etcd       `json:"etcd"`
	DNS                  imageMeta  `json:"dns"`
	Proxy                addon      `json:"proxy"`
}

type networking struct {
	PodSubnet     string `json:"podSubnet"`
	ServiceSubnet string `json:"serviceSubnet"`
	DNSDomain     string `json:"dnsDomain"`
}

type component struct {
	CertSANs     []string    `json:"certSANs,omitempty"`
	ExtraArgs    []arg       `json:"extraArgs,omitempty"`
	ExtraVolumes []hostMount `json:"extraVolumes,omitempty"`
}

type hostMount struct {
	Name      string `json:"name"`
	HostPath  string `json:"hostPath"`
	MountPath string `json:"mountPath"`
	ReadOnly  bool   `json:"readOnly"`
	PathType  string `json:"pathType"`
}

type etcd struct {
	Local localEtcd `json:"local"`
}

type localEtcd struct {
	imageMeta
	ExtraArgs []arg `json:"extraArgs"`
}

type imageMeta struct {
	ImageRepository string `json:"imageRepository"`
	ImageTag        string `json:"imageTag"`
}

type addon struct {
	Disabled bool `json:"disabled"`
}
