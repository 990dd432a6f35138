package manifests

import (
	"fmt"
	"net"
	"path"
	"slices"
	"strings"

	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/internal/nodeconfig"
)

const (
	kubeadmAPI         = "kubeadm.k8s.io/v1beta4"
	controlPlaneTaint  = "node-role.kubernetes.io/control-plane"
	uninitializedTaint = "node.cloudprovider.kubernetes.io/uninitialized"
)

// patientTimeouts suit slow machines. The first also sets how long the static pods' start-up probes wait.
var patientTimeouts = timeouts{ControlPlaneComponentHealthCheck: "15m", KubernetesAPICall: "5m"}

func initFiles(n Node) ([]File, error) {
	node, err := registration(n)
	if err != nil {
		return nil, err
	}
	kubelet, err := sharedKubeletConfig(n)
	if err != nil {
		return nil, err
	}
	founding := initConfiguration{
		typeMeta:         typeMeta{kubeadmAPI, "InitConfiguration"},
		LocalAPIEndpoint: apiEndpoint{AdvertiseAddress: n.Addresses[0], BindPort: APIServerPort},
		NodeRegistration: node,
		// A bootstrap token could claim any node's name.
		SkipPhases: []string{"bootstrap-token"},
		Patches:    patches{Directory: PatchesDir},
		Timeouts:   patientTimeouts,
	}
	if n.Config.KubeProxy.Mode == "" {
		founding.SkipPhases = append(founding.SkipPhases, "addon/kube-proxy")
		return yamlFile(KubeadmConfigPath, founding, clusterConfig(n), kubelet)
	}
	proxy, err := kubeProxyConfig(n.Config)
	if err != nil {
		return nil, err
	}
	return yamlFile(KubeadmConfigPath, founding, clusterConfig(n), kubelet, proxy)
}

func joinFiles(n Node) ([]File, error) {
	node, err := registration(n)
	if err != nil {
		return nil, err
	}
	joining := joinConfiguration{
		typeMeta:         typeMeta{kubeadmAPI, "JoinConfiguration"},
		Discovery:        discovery{File: fileDiscovery{KubeConfigPath: DiscoveryPath}},
		NodeRegistration: node,
		Patches:          patches{Directory: PatchesDir},
		Timeouts:         patientTimeouts,
	}
	if n.Config.Role != nodeconfig.Worker {
		// Left out, the address would be that of the default route.
		joining.ControlPlane = &joinControlPlane{LocalAPIEndpoint: apiEndpoint{AdvertiseAddress: n.Addresses[0], BindPort: APIServerPort}}
	}
	return yamlFile(JoinConfigPath, joining)
}

func registration(n Node) (nodeRegistration, error) {
	taints := append([]nodeconfig.Taint{}, n.Config.Taints...) // kubeadm reads null as "taint it".
	keepOff := nodeconfig.Taint{Key: controlPlaneTaint, Effect: "NoSchedule"}
	listed := slices.ContainsFunc(taints, func(t nodeconfig.Taint) bool { return t.Key == keepOff.Key && t.Effect == keepOff.Effect })
	if n.Config.Role != nodeconfig.Worker && !n.Config.ControlPlane.Schedulable && !listed {
		taints = append(taints, keepOff)
	}
	args, err := kubeletArgs(n)
	return nodeRegistration{
		Name:             n.Name,
		CRISocket:        "unix:///run/containerd/containerd.sock",
		Taints:           taints,
		KubeletExtraArgs: args,
		ImagePullPolicy:  "Never",
		// It wants the kernel's build config, to check a kernel that the image fixes anyway.
		IgnorePreflightErrors: []string{"SystemVerification"},
	}, err
}

func clusterConfig(n Node) clusterConfiguration {
	apiServer, network, user := n.Image.Containers["kube-apiserver"], n.Config.Network, n.Config.Components
	return clusterConfiguration{
		typeMeta:    typeMeta{kubeadmAPI, "ClusterConfiguration"},
		ClusterName: n.Config.Cluster,
		// kubeadm makes the tag from the version, by turning + into _.
		KubernetesVersion:    strings.Replace(apiServer.Tag, "_", "+", 1),
		ImageRepository:      path.Dir(apiServer.Repository),
		ControlPlaneEndpoint: BalancerAddress,
		EncryptionAlgorithm:  "ECDSA-P256",
		Networking: networking{
			PodSubnet:     commaList(network.PodCIDRs),
			ServiceSubnet: commaList(network.ServiceCIDRs),
			DNSDomain:     network.DNSDomain,
		},
		APIServer: component{
			CertSANs:     apiServerNames(n),
			ExtraArgs:    apiServerFlags(n.Config).args(escapeForPod),
			ExtraVolumes: apiServerMounts(n.Config),
		},
		ControllerManager: component{ExtraArgs: controllerManagerFlags(n.Config).args(escapeForPod), ExtraVolumes: fileMounts(user.ControllerManager.Files)},
		Scheduler:         component{ExtraArgs: schedulerFlags(n.Config).args(escapeForPod), ExtraVolumes: fileMounts(user.Scheduler.Files)},
		Etcd:              etcd{Local: localEtcd{imageOf(n.Image.Containers["etcd"]), etcdFlags(n.Config).args(escapeForPod)}},
		DNS:               imageOf(n.Image.Containers["coredns"]),
		Proxy:             addon{Disabled: n.Config.KubeProxy.Mode == ""},
	}
}

func apiServerNames(n Node) []string {
	settings := n.Config.ControlPlane
	names := append([]string{"127.0.0.1", "::1", "localhost"}, settings.ExtraSANs...)
	for _, addr := range n.Addresses {
		names = append(names, addr.String())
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
