package manifests

import "net/netip"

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

type apiEndpoint struct {
	AdvertiseAddress netip.Addr `json:"advertiseAddress"`
	BindPort         int        `json:"bindPort"`
}

type nodeRegistration struct {
	Name                  string   `json:"name"`
	CRISocket             string   `json:"criSocket"`
	Taints                []taint  `json:"taints"`
	KubeletExtraArgs      []arg    `json:"kubeletExtraArgs"`
	IgnorePreflightErrors []string `json:"ignorePreflightErrors"`
	ImagePullPolicy       string   `json:"imagePullPolicy"`
}

type taint struct {
	Key    string `json:"key"`
	Effect string `json:"effect"`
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
	CertSANs  []string `json:"certSANs,omitempty"`
	ExtraArgs []arg    `json:"extraArgs,omitempty"`
}

type etcd struct {
	Local imageMeta `json:"local"`
}

type imageMeta struct {
	ImageRepository string `json:"imageRepository"`
	ImageTag        string `json:"imageTag"`
}

type addon struct {
	Disabled bool `json:"disabled"`
}

type kubeletSettings struct {
	typeMeta
	ClusterDomain string `json:"clusterDomain"`
}
