// Package manifests turns a node's config, its facts and its image into the files and Kubernetes
// objects that it gets. Every function is pure, so what a user renders is what a node writes.
package manifests

import (
	"errors"
	"fmt"
	"io/fs"
	"net/netip"

	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/internal/nodeconfig"
)

// Where Files puts the inputs of kubeadm and Helm.
const (
	KubeadmConfigPath = "/etc/imgctl/generated/kubeadm.yaml"
	CiliumValuesPath  = "/etc/imgctl/generated/cilium-values.yaml"
)

// APIServerPort is where each control plane serves Kubernetes.
const APIServerPort = 6443

// BalancerAddress is where every node reaches the API servers.
const BalancerAddress = "127.0.0.1:7445"

// Node is everything that the output depends on.
type Node struct {
	Config nodeconfig.Config
	Image  imagemeta.Image
	// KubeletBase is the content of imagemeta.KubeletBasePath.
	KubeletBase []byte
	// BasePatches holds the content of each file in imagemeta.PatchesDir, by its name.
	BasePatches map[string][]byte
	Secrets     nodeconfig.Secrets
	// EncryptionKey encrypts Secrets in etcd. A control plane needs one, of EncryptionKeySize
	// bytes, that stays the same for the life of the cluster.
	EncryptionKey []byte

	// Capacity scales the kubelet's reservations. Zero counts as the smallest machine.
	Capacity Capacity

	Name string
	// Addresses holds one address for each of Config.Network.ServiceCIDRs, in the same order.
	Addresses []netip.Addr
}

// EncryptionKeySize is the length of Node.EncryptionKey.
const EncryptionKeySize = 32

// Capacity is the size of a machine.
type Capacity struct {
	CPUs        int
	MemoryBytes int64
}

// File is a file on a node.
type File struct {
	Path string
	Mode fs.FileMode
	Data []byte
}

// Files returns the files from which a control plane sets up Kubernetes.
func Files(n Node) ([]File, error) {
	if err := Supported(n.Config, n.Image); err != nil {
		return nil, err
	}
	if n.Name == "" || len(n.Addresses) == 0 {
		return nil, errors.New("a node needs a name and an address")
	}
	kubeadm, err := kubeadmConfig(n)
	if err != nil {
		return nil, err
	}
	cilium, err := ciliumValues(n)
	if err != nil {
		return nil, err
	}
	return []File{
		{Path: KubeadmConfigPath, Mode: 0o600, Data: kubeadm},
		{Path: CiliumValuesPath, Mode: 0o600, Data: cilium},
	}, nil
}

// Supported says why an image cannot make the cluster that a config asks for, if it cannot.
func Supported(config nodeconfig.Config, image imagemeta.Image) error {
	switch {
	case config.CNI.Provider != nodeconfig.ProviderCilium:
		return fmt.Errorf("cni.provider %q is not supported by this release; use cilium", config.CNI.Provider)
	case !config.CNI.KubeProxyReplacement:
		return errors.New("this release has no kube-proxy, so Services need cni.kubeProxyReplacement: true")
	case config.ControlPlane.NodeAccess != nodeconfig.AccessLocal:
		return fmt.Errorf("controlPlane.nodeAccess %q is not supported by this release; use local", config.ControlPlane.NodeAccess)
	}
	for _, name := range []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler", "etcd", "coredns", "cilium", "cilium-operator"} {
		if image.Containers[name].Tag == "" {
			return fmt.Errorf("the image of profile %s holds no %s container; build one from a profile that extends cilium-kpr", image.Profile, name)
		}
	}
	return nil
}

type typeMeta struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
}
