package cluster

// reservedKeys are the sections of the format that nothing acts on. Naming them tells a user who
// sets one that it is unsupported, and not that it is misspelled.
type reservedKeys struct {
	CloudProvider reserved `yaml:"cloudProvider" only:"none"`
	LoadBalancer  struct {
		Provider  reserved `yaml:"provider" only:"none"`
		Addresses reserved `yaml:"addresses"`
	} `yaml:"loadBalancer"`
	BGP struct {
		LocalASN reserved `yaml:"localASN"`
		Peers    reserved `yaml:"peers"`
	} `yaml:"bgp"`
	Proxy struct {
		HTTP            reserved `yaml:"http"`
		HTTPS           reserved `yaml:"https"`
		NoProxy         reserved `yaml:"noProxy"`
		CredentialsFile reserved `yaml:"credentialsFile"`
	} `yaml:"proxy"`
	TrustedCAs reserved `yaml:"trustedCAs"`
	Registries reserved `yaml:"registries"`
	SSHKeys    reserved `yaml:"sshKeys"`
	Components struct {
		APIServer         staticPod `yaml:"apiServer"`
		ControllerManager staticPod `yaml:"controllerManager"`
		Scheduler         staticPod `yaml:"scheduler"`
		Etcd              struct {
			staticPod
			Snapshots reserved `yaml:"snapshots"`
		} `yaml:"etcd"`
		Kubelet struct {
			component
			Config reserved `yaml:"config"`
		} `yaml:"kubelet"`
	} `yaml:"components"`
	Addons struct {
		MetricsServer reserved `yaml:"metricsServer" only:"false"`
		Manifests     reserved `yaml:"manifests"`
	} `yaml:"addons"`
	Butane reserved `yaml:"butane"`
	State  struct {
		Size       reserved `yaml:"size" only:"all"`
		Encryption reserved `yaml:"encryption" only:"none"`
	} `yaml:"state"`
	Install struct {
		Disk reserved `yaml:"disk"`
	} `yaml:"install"`
	Pools reserved `yaml:"pools"`
	Nodes reserved `yaml:"nodes"`
}

type component struct {
	Args         reserved `yaml:"args"`
	FeatureGates reserved `yaml:"featureGates"`
}

type staticPod struct {
	component
	Files     reserved `yaml:"files"`
	Resources reserved `yaml:"resources"`
	UseProxy  reserved `yaml:"useProxy" only:"false"`
}
