package manifests

import "github.com/imgctl/imgctl/internal/nodeconfig"

// These are the fields of a pod that we patch. k8s.io/api would make firstbootd much larger.

type podPatch struct {
	Spec podSpec `json:"spec"`
}

type podSpec struct {
	Containers []podContainer `json:"containers"`
	Volumes    []podVolume    `json:"volumes,omitempty"`
}

type podContainer struct {
	Name         string               `json:"name"`
	Resources    nodeconfig.Resources `json:"resources"`
	Env          []arg                `json:"env,omitempty"`
	VolumeMounts []volumeMount        `json:"volumeMounts,omitempty"`
}

type volumeMount struct {
	Name      string `json:"name"`
	MountPath string `json:"mountPath"`
	ReadOnly  bool   `json:"readOnly"`
}

type podVolume struct {
	Name     string         `json:"name"`
	HostPath hostPathSource `json:"hostPath"`
}

type hostPathSource struct {
	Path string `json:"path"`
	Type string `json:"type"`
}

type toleration struct {
	Key      string `json:"key"`
	Operator string `json:"operator"`
	Effect   string `json:"effect,omitempty"`
}

type jsonPatchStep[T any] struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value T      `json:"value"`
}
