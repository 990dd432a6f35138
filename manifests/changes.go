package manifests

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/imgctl/imgctl/internal/nodeconfig"
)

// Containerd is the unit that Restarts names for a change of the proxy, the CAs or a registry's login.
const Containerd = "containerd.service"

// RevisionOf is Revision for settings.
func RevisionOf(s nodeconfig.Settings) string {
	return Revision(Node{Config: s.Config, Secrets: s.Secrets})
}

// SameSettings also compares the passwords, which a revision leaves out.
func SameSettings(a, b nodeconfig.Settings) bool {
	return RevisionOf(a) == RevisionOf(b) && sameLogins(a.Secrets, b.Secrets) && maps.Equal(a.Secrets.BGPPasswords, b.Secrets.BGPPasswords)
}

func sameLogins(a, b nodeconfig.Secrets) bool {
	return a.HTTPProxy == b.HTTPProxy && a.HTTPSProxy == b.HTTPSProxy && maps.Equal(a.Registries, b.Registries)
}

// Restarts names the units and the static pods that a node restarts to go from one set of settings to another.
func Restarts(from, to nodeconfig.Settings) (units, pods []string) {
	if digest(from.Config.Proxy, from.Config.TrustedCAs) != digest(to.Config.Proxy, to.Config.TrustedCAs) || !sameLogins(from.Secrets, to.Secrets) {
		units = append(units, Containerd)
	}
	for _, key := range to.Secrets.ChangedExtras(from.Secrets) {
		if unit := UnitOf(key); unit != "" {
			units = append(units, unit)
		}
	}
	if to.Config.Role == nodeconfig.ControlPlane {
		before, after := podInputs(from), podInputs(to)
		pods = slices.DeleteFunc(slices.Sorted(maps.Keys(after)), func(pod string) bool { return before[pod] == after[pod] })
	}
	return sortedSet(append(units, "firstbootd.service", "kubelet.service")), pods
}

// UnitOf returns the unit that a key of Secrets.Extras belongs to, or "".
func UnitOf(key string) string {
	if unit, ok := strings.CutPrefix(key, nodeconfig.UnitPrefix); ok {
		return unit
	}
	rest, ok := strings.CutPrefix(key, localUnitDir)
	name, _, _ := strings.Cut(rest, "/")
	name = strings.TrimSuffix(name, ".d")
	if !ok || !slices.Contains([]string{".service", ".socket", ".timer", ".path", ".mount", ".automount", ".swap"}, path.Ext(name)) {
		return ""
	}
	return name
}

func podInputs(s nodeconfig.Settings) map[string]string {
	config, node := s.Config, Node{Config: s.Config, Secrets: s.Secrets}
	args := map[string]flags{
		"etcd": etcdFlags(config), "kube-apiserver": apiServerFlags(config),
		"kube-controller-manager": controllerManagerFlags(config), "kube-scheduler": schedulerFlags(config),
	}
	inputs := map[string]string{}
	for _, pod := range staticPods(config) {
		inputs[pod.name] = digest(args[pod.name], pod.patch(node))
	}
	return inputs
}

// digest takes values that came from JSON.
func digest(values ...any) string {
	data, _ := json.Marshal(values)
	return fmt.Sprintf("%.8x", sha256.Sum256(data))
}

// NodeTaints returns the taints that the config gives a Node.
func NodeTaints(config nodeconfig.Config) []nodeconfig.Taint {
	taints := append([]nodeconfig.Taint{}, config.Taints...) // kubeadm reads null as "taint it".
	keepOff := nodeconfig.Taint{Key: controlPlaneTaint, Effect: "NoSchedule"}
	listed := slices.ContainsFunc(taints, func(t nodeconfig.Taint) bool { return t.Key == keepOff.Key && t.Effect == keepOff.Effect })
	if config.Role != nodeconfig.Worker && !config.ControlPlane.Schedulable && !listed {
		taints = append(taints, keepOff)
	}
	return taints
}
