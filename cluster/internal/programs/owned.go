package programs

import (
	"fmt"
	"slices"
	"strings"
)

// ownedNames maps what to do instead to the names that imgctl must set, with spaces between them.
type ownedNames map[string]string

func (o ownedNames) find(name string) (cure string, ok bool) {
	for cure, names := range o {
		if slices.Contains(strings.Fields(names), name) {
			return cure, true
		}
	}
	return "", false
}

func owned(cure string) error {
	return fmt.Errorf("is imgctl's to set, since the node depends on it; %s", cure)
}

const (
	remove      = "remove it"
	useGates    = "set the component's featureGates"
	useAddress  = "choose the node's address with network.nodeCIDRs"
	useServices = "set network.serviceCIDRs"
	usePods     = "set network.podCIDRs and network.podMaskSize"
	useCloud    = "set cloudProvider"
	useDomain   = "set network.dnsDomain"
	useTaints   = "set the taints of a pool or node"

	serving   = " secure-port tls-cert-file tls-private-key-file client-ca-file requestheader-client-ca-file cert-dir"
	apiClient = " kubeconfig authentication-kubeconfig authorization-kubeconfig master"
)

var ownedFlags = map[string]ownedNames{
	APIServer: {
		useGates:    "feature-gates",
		useAddress:  "advertise-address",
		useServices: "service-cluster-ip-range",
		remove: "bind-address etcd-servers etcd-cafile etcd-certfile etcd-keyfile kubelet-client-certificate kubelet-client-key " +
			"proxy-client-cert-file proxy-client-key-file service-account-key-file service-account-signing-key-file" + serving,
	},
	ControllerManager: {
		useGates:    "feature-gates",
		useServices: "service-cluster-ip-range",
		usePods:     "cluster-cidr allocate-node-cidrs node-cidr-mask-size node-cidr-mask-size-ipv4 node-cidr-mask-size-ipv6",
		useCloud:    "cloud-provider",
		remove:      "root-ca-file service-account-private-key-file cluster-signing-cert-file cluster-signing-key-file" + serving + apiClient,
	},
	Scheduler: {
		useGates: "feature-gates",
		remove:   serving + apiClient,
	},
	Etcd: {
		useGates:   "feature-gates",
		useAddress: "advertise-client-urls initial-advertise-peer-urls listen-client-urls listen-peer-urls",
		remove: "name data-dir wal-dir config-file initial-cluster initial-cluster-state initial-cluster-token force-new-cluster " +
			"enable-grpc-gateway strict-reconfig-check " +
			"discovery discovery-srv discovery-token discovery-endpoints cert-file key-file trusted-ca-file client-cert-auth auto-tls " +
			"peer-cert-file peer-key-file peer-trusted-ca-file peer-client-cert-auth peer-auto-tls",
	},
	Kubelet: {
		useGates:                           "feature-gates",
		useAddress:                         "node-ip",
		usePods:                            "pod-cidr",
		useCloud:                           "cloud-provider",
		useDomain:                          "cluster-domain",
		useTaints:                          "register-with-taints",
		"set the labels of a pool or node": "node-labels",
		"set nodeName, or a node's name":   "hostname-override",
		"set its field in components.kubelet.config, from which imgctl makes the slices": "enforce-node-allocatable " +
			"kube-reserved-cgroup system-reserved-cgroup",
		remove: "kubeconfig bootstrap-kubeconfig config config-dir root-dir cert-dir client-ca-file tls-cert-file tls-private-key-file " +
			"container-runtime-endpoint pod-manifest-path address port healthz-bind-address healthz-port register-node",
	},
}

var ownedFields = map[string]ownedNames{
	Kubelet: {
		useGates:  "featureGates",
		usePods:   "podCIDR",
		useDomain: "clusterDomain",
		useTaints: "registerWithTaints",
		remove: "apiVersion kind staticPodPath containerRuntimeEndpoint tlsCertFile tlsPrivateKeyFile authentication.x509.clientCAFile " +
			"address port healthzBindAddress healthzPort registerNode",
	},
	KubeProxy: {
		"set kubeProxy.mode": "mode",
		usePods:              "clusterCIDR",
		remove:               "apiVersion kind hostnameOverride clientConnection.kubeconfig",
	},
}
