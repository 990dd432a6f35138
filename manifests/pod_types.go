package manifests

import (
	"encoding/json"

	"github.com/imgctl/imgctl/internal/nodeconfig"
)

// These are the fields of a pod that we write or patch. k8s.io/api would make firstbootd much larger.

type podPatch struct {
	Metadata objectMeta `json:"metadata,omitzero"`
	Spec     podSpec    `json:"spec"`
}

type podSpec struct {
	ServiceAccountName string         `json:"serviceAccountName,omitempty"`
	PriorityClassName  string         `json:"priorityClassName,omitempty"`
	HostNetwork        bool           `json:"hostNetwork,omitempty"`
	InitContainers     []podContainer `json:"initContainers,omitempty"`
	Containers         []podContainer `json:"containers,omitempty"`
	Volumes            []podVolume    `json:"volumes,omitempty"`
	Tolerations        []toleration   `json:"tolerations,omitempty"`
	Affinity           affinity       `json:"affinity,omitzero"`
}

type podContainer struct {
	Name            string               `json:"name"`
	Image           string               `json:"image,omitempty"`
	ImagePullPolicy string               `json:"imagePullPolicy,omitempty"`
	Command         []string             `json:"command,omitempty"`
	Args            []string             `json:"args,omitempty"`
	Resources       nodeconfig.Resources `json:"resources,omitzero"`
	Env             []envVar             `json:"env,omitempty"`
	VolumeMounts    []volumeMount        `json:"volumeMounts,omitempty"`
	Liveness        probe                `json:"livenessProbe,omitzero"`
	Readiness       probe                `json:"readinessProbe,omitzero"`
	Security        securityContext      `json:"securityContext,omitzero"`
}

// bakedContainer runs one of the image's own.
func bakedContainer(n Node, name, image string) podContainer {
	return podContainer{Name: name, Image: n.Image.Containers[image].Reference(), ImagePullPolicy: "IfNotPresent"}
}

type envVar struct {
	Name      string    `json:"name"`
	Value     string    `json:"value,omitempty"`
	ValueFrom envSource `json:"valueFrom,omitzero"`
}

func env(name, value string) envVar { return envVar{Name: name, Value: escapeForPod(value)} }

func envFromField(name, field string) envVar {
	return envVar{Name: name, ValueFrom: envSource{Field: fieldRef{field}}}
}

type envSource struct {
	Field     fieldRef        `json:"fieldRef,omitzero"`
	Secret    keyRef          `json:"secretKeyRef,omitzero"`
	ConfigMap json.RawMessage `json:"configMapKeyRef,omitempty"`
}

type fieldRef struct {
	Path string `json:"fieldPath"`
}

type keyRef struct {
	Name string `json:"name"`
	Key  string `json:"key"`
}

type probe struct {
	Exec           json.RawMessage `json:"exec,omitempty"`
	HTTP           httpProbe       `json:"httpGet,omitzero"`
	TimeoutSeconds int             `json:"timeoutSeconds,omitempty"`
	DelaySeconds   int             `json:"initialDelaySeconds,omitempty"`
}

// patientProbe is for a busy machine, which misses the default of one second.
var patientProbe = probe{TimeoutSeconds: 10}

type httpProbe struct {
	Host string `json:"host"`
	Port int    `json:"port"`
	Path string `json:"path"`
}

type securityContext struct {
	Capabilities capabilities `json:"capabilities"`
}

type capabilities struct {
	Add  []string `json:"add"`
	Drop []string `json:"drop"`
}

func onlyCapabilities(names ...string) securityContext {
	return securityContext{capabilities{Add: names, Drop: []string{"ALL"}}}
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

// mount gives the first container what the node has.
func (s *podSpec) mount(mounts ...hostMount) {
	for _, m := range mounts {
		s.Containers[0].VolumeMounts = append(s.Containers[0].VolumeMounts, volumeMount{Name: m.Name, MountPath: m.MountPath, ReadOnly: m.ReadOnly})
		s.Volumes = append(s.Volumes, podVolume{Name: m.Name, HostPath: hostPathSource{Path: m.HostPath, Type: m.PathType}})
	}
}

type toleration struct {
	Key      string `json:"key,omitempty"`
	Operator string `json:"operator"`
	Effect   string `json:"effect,omitempty"`
}

type affinity struct {
	Apart struct {
		Required []podAffinityTerm `json:"requiredDuringSchedulingIgnoredDuringExecution"`
	} `json:"podAntiAffinity"`
}

type podAffinityTerm struct {
	Selector    labelSelector `json:"labelSelector"`
	TopologyKey string        `json:"topologyKey"`
}

type jsonPatchStep[T any] struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value T      `json:"value"`
}
