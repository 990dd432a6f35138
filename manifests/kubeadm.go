package manifests

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/imgctl/imgctl/internal/imagemeta"
)

const kubeadmAPI = "kubeadm.k8s.io/v1beta4"

func kubeadmConfig(n Node) ([]byte, error) {
	initYAML, err := yaml.Marshal(initConfig(n))
	if err != nil {
		return nil, err
	}
	clusterYAML, err := yaml.Marshal(clusterConfig(n))
	if err != nil {
		return nil, err
	}
	kubeletYAML, err := kubeletConfig(n)
	if err != nil {
		return nil, err
	}
	return bytes.Join([][]byte{initYAML, clusterYAML, kubeletYAML}, []byte("---\n")), nil
}

func initConfig(n Node) initConfiguration {
	taints := []taint{} // kubeadm reads null as "taint it".
	if !n.Config.ControlPlane.Schedulable {
		taints = append(taints, taint{Key: "node-role.kubernetes.io/control-plane", Effect: "NoSchedule"})
	}
	return initConfiguration{
		typeMeta:         typeMeta{kubeadmAPI, "InitConfiguration"},
		LocalAPIEndpoint: apiEndpoint{AdvertiseAddress: n.Addresses[0], BindPort: APIServerPort},
		NodeRegistration: nodeRegistration{
			Name:             n.Name,
			CRISocket:        "unix:///run/containerd/containerd.sock",
			Taints:           taints,
			KubeletExtraArgs: []arg{{"node-ip", commaList(n.Addresses)}},
			ImagePullPolicy:  "Never",
			// It wants the kernel's build config, to check a kernel that the image fixes anyway.
			IgnorePreflightErrors: []string{"SystemVerification"},
		},
		// A bootstrap token could claim any node's name.
		SkipPhases: []string{"bootstrap-token", "addon/kube-proxy"},
		Patches:    patches{Directory: imagemeta.PatchesDir},
		// The first also sets how long the static pods' start-up probes wait.
		Timeouts: timeouts{ControlPlaneComponentHealthCheck: "15m", KubernetesAPICall: "5m"},
	}
}

func clusterConfig(n Node) clusterConfiguration {
	apiServer, network := n.Image.Containers["kube-apiserver"], n.Config.Network
	// With the default of 15 s, a slow disk or a busy API server makes these components exit.
	patientLeader := component{ExtraArgs: []arg{
		{"leader-elect-lease-duration", "45s"},
		{"leader-elect-renew-deadline", "30s"},
		{"leader-elect-retry-period", "5s"},
	}}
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
		APIServer:         component{CertSANs: apiServerNames(n)},
		ControllerManager: patientLeader,
		Scheduler:         patientLeader,
		Etcd:              etcd{Local: imageOf(n.Image.Containers["etcd"])},
		DNS:               imageOf(n.Image.Containers["coredns"]),
		Proxy:             addon{Disabled: true},
	}
}

func apiServerNames(n Node) []string {
	names := append([]string{"127.0.0.1", "::1", "localhost"}, n.Config.ControlPlane.ExtraSANs...)
	for _, addr := range n.Addresses {
		names = append(names, addr.String())
	}
	if host, _, err := net.SplitHostPort(n.Config.ControlPlane.Endpoint); err == nil {
		names = append(names, host)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// kubeletConfig lays the cluster's settings over the image's base, whose fields pass unread.
func kubeletConfig(n Node) ([]byte, error) {
	var fields map[string]json.RawMessage
	if err := yaml.UnmarshalStrict(n.KubeletBase, &fields); err != nil {
		return nil, fmt.Errorf("%s: %w", imagemeta.KubeletBasePath, err)
	}
	overlay, err := json.Marshal(kubeletSettings{
		typeMeta:      typeMeta{"kubelet.config.k8s.io/v1beta1", "KubeletConfiguration"},
		ClusterDomain: n.Config.Network.DNSDomain,
	})
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(overlay, &fields); err != nil {
		return nil, err
	}
	return yaml.Marshal(fields)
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
