package manifests

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"path"
	"strings"

	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/internal/nodeconfig"
)

const (
	kubeadmAPI        = "kubeadm.k8s.io/v1beta4"
	controlPlaneTaint = "node-role.kubernetes.io/control-plane"
)

// UninitializedTaint is on a Node until a cloud's controller has seen to it.
const UninitializedTaint = "node.cloudprovider.kubernetes.io/uninitialized"

// patientTimeouts suit slow machines. The first also sets how long the static pods' start-up probes wait.
var patientTimeouts = timeouts{ControlPlaneComponentHealthCheck: "15m", KubernetesAPICall: "5m"}

func initConfig(n Node, node nodeRegistration) initConfiguration {
	return initConfiguration{
		typeMeta:         typeMeta{kubeadmAPI, "InitConfiguration"},
		LocalAPIEndpoint: apiEndpoint{AdvertiseAddress: n.Addresses[0], BindPort: APIServerPort},
		NodeRegistration: node,
		// A bootstrap token could claim any node's name.
		SkipPhases: []string{"bootstrap-token"},
		Patches:    patches{Directory: PatchesDir},
		Timeouts:   patientTimeouts,
	}
}

func initFiles(n Node) ([]File, error) {
	node, err := registration(n)
	if err != nil {
		return nil, err
	}
	kubelet, err := sharedKubeletConfig(n)
	if err != nil {
		return nil, err
	}
	founding := initConfig(n, node)
	components := []any{kubelet}
	if n.Config.KubeProxy.Mode == "" {
		founding.SkipPhases = append(founding.SkipPhases, "addon/kube-proxy")
	} else {
		proxy, err := kubeProxyConfig(n.Config)
		if err != nil {
			return nil, err
		}
		components = append(components, proxy)
	}
	shared, own := clusterConfig(n.Config, n.Image), clusterConfig(n.Config, n.Image)
	// kubeadm adds the first address by itself.
	for _, addr := range n.Addresses[1:] {
		own.APIServer.CertSANs = append(own.APIServer.CertSANs, addr.String())
	}
	ownFile, ownErr := yamlFile(KubeadmConfigPath, append([]any{founding, own}, components...)...)
	sharedFile, sharedErr := yamlFile(UploadConfigPath, append([]any{founding, shared}, components...)...)
	return append(ownFile, sharedFile...), errors.Join(ownErr, sharedErr)
}

// WorkerKubeletConfig returns the input with which `kubeadm init phase kubelet-start` writes a worker's
// kubelet files anew, without the API.
func WorkerKubeletConfig(n Node) (File, error) {
	// Only `kubeadm join` passes the taints on, and the kubelet needs them should its Node be deleted.
	var taints []string
	for _, t := range n.Config.Taints {
		taints = append(taints, strings.TrimSuffix(t.Key+"="+t.Value, "=")+":"+t.Effect)
	}
	if kubelet := &n.Config.Components.Kubelet; len(taints) > 0 {
		kubelet.Args = flags{"register-with-taints": {strings.Join(taints, ",")}}.with(nodeconfig.Flags{Args: kubelet.Args})
	}
	node, nodeErr := registration(n)
	shared, sharedErr := sharedKubeletConfig(n)
	// kubeadm takes a CA without its key for a control plane's that lacks its certificates, so it is shown none.
	cluster := clusterConfig(n.Config, n.Image)
	cluster.CertificatesDir = "/run/imgctl/no-certificates"
	kubelet, kubeletErr := mergeFields(shared, json.RawMessage(`{"authentication": {"x509": {"clientCAFile": "/etc/kubernetes/pki/ca.crt"}}}`))
	files, err := yamlFile(generatedDir+"/kubeadm-kubelet.yaml", initConfig(n, node), cluster, kubelet)
	if err := errors.Join(nodeErr, sharedErr, kubeletErr, err); err != nil {
		return File{}, err
	}
	return files[0], nil
}

func joinFiles(n Node) ([]File, error) {
	node, err := registration(n)
	if err != nil {
		return nil, err
	}
	// The node has its credential before kubeadm runs, and may resume a join that was cut short.
	node.IgnorePreflightErrors = append(node.IgnorePreflightErrors,
		"FileAvailable--etc-kubernetes-kubelet.conf", "FileAvailable--etc-kubernetes-bootstrap-kubelet.conf", "FileAvailable--etc-kubernetes-pki-ca.crt")
	return yamlFile(JoinConfigPath, joinConfiguration{
		typeMeta:         typeMeta{kubeadmAPI, "JoinConfiguration"},
		Discovery:        discovery{File: fileDiscovery{KubeConfigPath: DiscoveryPath}},
		NodeRegistration: node,
		Patches:          patches{Directory: PatchesDir},
		Timeouts:         patientTimeouts,
	})
}

func registration(n Node) (nodeRegistration, error) {
	args, err := kubeletArgs(n)
	return nodeRegistration{
		Name:             n.Name,
		CRISocket:        "unix:///run/containerd/containerd.sock",
		Taints:           NodeTaints(n.Config),
		KubeletExtraArgs: args,
		ImagePullPolicy:  "Never",
		// It wants the kernel's build config, to check a kernel that the image fixes anyway.
		IgnorePreflightErrors: []string{"SystemVerification"},
	}, err
}

// clusterConfig is the same on every control plane.
func clusterConfig(config nodeconfig.Config, image imagemeta.Image) clusterConfiguration {
	apiServer, network, user := image.Containers["kube-apiserver"], config.Network, config.Components
	return clusterConfiguration{
		typeMeta:    typeMeta{kubeadmAPI, "ClusterConfiguration"},
		ClusterName: config.Cluster,
		// kubeadm makes the tag from the version, by turning + into _.
		KubernetesVersion:    strings.Replace(apiServer.Tag, "_", "+", 1),
		ImageRepository:      path.Dir(apiServer.Repository),
		ControlPlaneEndpoint: APIAddress(config),
		EncryptionAlgorithm:  "ECDSA-P256",
		Networking: networking{
			PodSubnet:     commaList(network.PodCIDRs),
			ServiceSubnet: commaList(network.ServiceCIDRs),
			DNSDomain:     network.DNSDomain,
		},
		APIServer: component{
			CertSANs:     APIServerNames(config.ControlPlane),
			ExtraArgs:    apiServerFlags(config).args(escapeForPod),
			ExtraVolumes: apiServerMounts(config),
		},
		ControllerManager: component{ExtraArgs: controllerManagerFlags(config).args(escapeForPod), ExtraVolumes: fileMounts(user.ControllerManager.Files)},
		Scheduler:         component{ExtraArgs: schedulerFlags(config).args(escapeForPod), ExtraVolumes: fileMounts(user.Scheduler.Files)},
		Etcd:              etcd{Local: localEtcd{imageOf(image.Containers["etcd"]), etcdFlags(config).args(escapeForPod)}},
		DNS:               imageOf(image.Containers["coredns"]),
		Proxy:             addon{Disabled: config.KubeProxy.Mode == ""},
	}
}

// APIServerNames returns what nodes and tools may dial any API server by.
func APIServerNames(settings nodeconfig.ControlPlaneSettings) []string {
	names := append([]string{"127.0.0.1", "::1", "localhost"}, settings.ExtraSANs...)
	for _, name := range append([]string{settings.Discovery.DNS}, settings.Peers...) {
		if _, err := netip.ParseAddr(name); err != nil && name != "" {
			names = append(names, name)
		}
	}
	if settings.VIP.IsValid() {
		names = append(names, settings.VIP.String())
	}
	if host, _, err := net.SplitHostPort(settings.Endpoint); err == nil {
		names = append(names, host)
	}
	return sortedSet(names)
}

func imageOf(c imagemeta.Container) imageMeta {
	return imageMeta{ImageRepository: path.Dir(c.Repository), ImageTag: c.Tag}
}

func commaList[T fmt.Stringer](items []T) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = item.String()
	}
	return strings.Join(texts, ",")
}
