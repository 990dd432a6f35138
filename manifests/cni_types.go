package manifests

type pluginList struct {
	Name    string      `json:"name"`
	Version string      `json:"cniVersion"`
	Plugins []cniPlugin `json:"plugins"`
}

type cniPlugin struct {
	Type             string            `json:"type"`
	Datastore        string            `json:"datastore_type,omitempty"`
	Node             string            `json:"nodename,omitempty"`
	LogFile          string            `json:"log_file_path,omitempty"`
	MTU              int               `json:"mtu,omitempty"`
	Bridge           string            `json:"bridge,omitempty"`
	IsDefaultGateway bool              `json:"isDefaultGateway,omitempty"`
	Hairpin          bool              `json:"hairpinMode,omitempty"`
	IPAM             map[string]string `json:"ipam,omitempty"`
	Policy           map[string]string `json:"policy,omitempty"`
	Kubernetes       map[string]string `json:"kubernetes,omitempty"`
	Capabilities     map[string]bool   `json:"capabilities,omitempty"`
}

var portMapper = cniPlugin{Type: "portmap", Capabilities: map[string]bool{"portMappings": true}}
