package cluster

import (
	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/internal/yamlfile"
)

type cni struct {
	Provider             string `yaml:"provider" enum:"cilium flannel calico canal kube-router custom none" doc:"With none, nodes wait for a network of yours. Default: the profile's."`
	KubeProxyReplacement *bool  `yaml:"kubeProxyReplacement" doc:"The pod network serves Services, and there is no kube-proxy. Default: the profile's."`
	NetworkPolicy        *bool  `yaml:"networkPolicy" doc:"Whether NetworkPolicies are enforced. Default: true."`
	Manage               *bool  `yaml:"manage" doc:"false installs the pod network once, and leaves it to another tool for good. Default: true."`

	Cilium struct {
		Routing    string     `yaml:"routing" enum:"tunnel native" doc:"With native, nodes on one link route to each other. Between links, your routers must know each node's pod range. Default: tunnel."`
		Encryption string     `yaml:"encryption" enum:"none wireguard" doc:"Of the traffic between nodes. Default: none."`
		Devices    []string   `yaml:"devices" doc:"The links that Cilium attaches to. A last + stands for any ending. A node whose address is on another link does not join. Default: detected."`
		MTU        int        `yaml:"mtu" doc:"That of the network between the nodes. Cilium takes off its own headers. Default: that of each node's link to it."`
		Hubble     bool       `yaml:"hubble" doc:"Has each agent record flows. Hubble's relay, UI and CLI are not baked. Default: false."`
		Values     helmValues `yaml:"values" doc:"Further values of Cilium's Helm chart, checked against its schema. Those that a setting decides are refused, as are those that need Envoy unless the profile's origin is release."`
	} `yaml:"cilium" doc:"For the provider cilium."`
	Flannel struct {
		Backend string `yaml:"backend" enum:"vxlan host-gw wireguard" doc:"host-gw needs all nodes on one link. Default: vxlan."`
	} `yaml:"flannel" doc:"For the provider flannel."`
	Calico struct {
		Encapsulation string `yaml:"encapsulation" enum:"vxlan ipip none" doc:"Without vxlan, the nodes speak BGP to each other. Default: vxlan."`
		MTU           int    `yaml:"mtu" doc:"That of pods. Default: detected."`
	} `yaml:"calico" doc:"For the provider calico."`
	Canal struct {
		Backend string `yaml:"backend" enum:"vxlan host-gw" doc:"host-gw needs all nodes on one link. Default: vxlan."`
		MTU     int    `yaml:"mtu" doc:"That of pods. Default: the founder's, less VXLAN's header."`
	} `yaml:"canal" doc:"For the provider canal."`
	KubeRouter struct {
		Overlay string `yaml:"overlay" enum:"subnet full none" doc:"When traffic is tunnelled: between subnets, always or never. Default: subnet."`
	} `yaml:"kube-router" doc:"For the provider kube-router."`
	Custom customCNI `yaml:"custom" doc:"A pod network of your own. Default: the one that the profile bakes."`
}

type helmValues = map[string]yamlfile.JSON

type customCNI struct {
	Manifests []string `yaml:"manifests" doc:"Files of Kubernetes objects, or folders of them."`
	Chart     struct {
		Path   string     `yaml:"path" doc:"A Helm chart's folder or archive, of up to 1 MiB."`
		Values helmValues `yaml:"values" doc:"The chart's values."`
	} `yaml:"chart" doc:"Installed before the manifests."`
}

type kubeProxy struct {
	Mode   string                    `yaml:"mode" enum:"none iptables nftables ipvs" doc:"How kube-proxy writes its rules. Default: none with cni.kubeProxyReplacement, or else nftables."`
	Config map[string]yamlfile.Value `yaml:"config" doc:"Any field of KubeProxyConfiguration."`
}

type vip struct {
	Address   string `yaml:"address" doc:"It needs peers or discovery. With ARP, it must be on the nodes' link. No node takes it for its own."`
	Provider  string `yaml:"provider" enum:"keepalived kube-vip none" doc:"What holds it. With none, that is left to you. Default: keepalived."`
	Mode      string `yaml:"mode" enum:"arp bgp" doc:"bgp needs kube-vip. Default: arp."`
	Interface string `yaml:"interface" doc:"The link that gets it. Default: auto, the link that holds the node's address."`
}

type loadBalancer struct {
	Provider  string                    `yaml:"provider" enum:"none cilium-l2 cilium-bgp metallb kube-vip" doc:"The one owner of these Services. Default: none."`
	Mode      string                    `yaml:"mode" enum:"l2 bgp" doc:"For metallb and kube-vip. Default: bgp if there are bgp.peers that the VIP does not use."`
	Addresses []nodeconfig.AddressRange `yaml:"addresses" doc:"CIDRs, ranges as FIRST-LAST, and single addresses."`
}

type bgp struct {
	LocalASN int `yaml:"localASN" doc:"The nodes' AS number."`
	Peers    []struct {
		Address      string `yaml:"address,required" doc:"The router's address."`
		ASN          int    `yaml:"asn,required" doc:"The router's AS number."`
		PasswordFile string `yaml:"passwordFile" doc:"A file that holds the session's password."`
	} `yaml:"peers" doc:"The routers."`
}

type addons struct {
	MetricsServer bool     `yaml:"metricsServer" doc:"It verifies the kubelets' certificates, and the API server verifies its own, which lasts ten years. Default: false."`
	Manifests     []string `yaml:"manifests" doc:"Files of Kubernetes objects, of up to 1 MiB each, or folders of .yaml, .yml and .json files."`
}
