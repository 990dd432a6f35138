package cluster

import (
	"encoding/json"
	"strings"

	"github.com/imgctl/imgctl/internal/yamlfile"
	"github.com/imgctl/imgctl/profiles"
)

const (
	bakedImage = "the image bakes Cilium, and nodes may have no registry"
	needsEnvoy = "it needs Envoy, which an image built from source lacks; set `origin: release` in the profile, or remove it"
)

// ownedCiliumValues says, for each value that other settings depend on, what to do instead.
var ownedCiliumValues = map[string]string{
	"image":                         bakedImage + "; remove it",
	"envoy.image":                   bakedImage + "; remove it",
	"operator.image":                bakedImage + "; remove it",
	"k8sServiceHost":                "use controlPlane.nodeAccess",
	"k8sServicePort":                "use controlPlane.nodeAccess",
	"kubeProxyReplacement":          "use cni.kubeProxyReplacement",
	"ipam.mode":                     "pods take their addresses from network.podCIDRs; remove it",
	"ipv4.enabled":                  "use network.podCIDRs",
	"ipv6.enabled":                  "use network.podCIDRs",
	"routingMode":                   "use cni.cilium.routing",
	"encryption.enabled":            "use cni.cilium.encryption",
	"encryption.type":               "use cni.cilium.encryption",
	"devices":                       "use cni.cilium.devices",
	"MTU":                           "use cni.cilium.mtu",
	"hubble.enabled":                "use cni.cilium.hubble",
	"l2announcements.enabled":       "use loadBalancer.provider",
	"defaultLBServiceIPAM":          "use loadBalancer.provider",
	"daemon.configSources":          "each node's MTU comes through it; remove it",
	"daemon.allowedConfigOverrides": "each node's MTU comes through it; use daemon.blockedConfigOverrides",
}

// envoySwitches turn on what only upstream's images can start.
var envoySwitches = []string{"l7Proxy", "envoy.enabled", "envoyConfig.enabled", "ingressController.enabled", "gatewayAPI.enabled"}

func (l loader) checkCiliumValues(values map[string]json.RawMessage) {
	if len(values) > 0 && l.catalog() != nil && len(l.catalog().Charts["cilium"].Types) > 0 {
		l.checkChartValues(l.catalog().Charts["cilium"], "cni.cilium.values", "", values)
	}
	for _, name := range sortedKeys(ownedCiliumValues) {
		if field, value := ciliumValue(values, name); value != nil {
			l.doc.Faultf(field, "is imgctl's to set: %s", ownedCiliumValues[name])
		}
	}
	for _, name := range envoySwitches {
		if field, value := ciliumValue(values, name); string(value) == "true" && (l.Profile == nil || l.Profile.Origin != profiles.OriginRelease) {
			l.doc.Faultf(field, needsEnvoy)
		}
	}
}

// ciliumValue returns the value at a dotted path, or the null that would take out all around it.
func ciliumValue(values map[string]json.RawMessage, dotted string) (field string, value json.RawMessage) {
	field = "cni.cilium.values"
	for key := range strings.SplitSeq(dotted, ".") {
		if string(value) == "null" {
			break
		}
		field, value, values = yamlfile.Child(field, key), values[key], nil
		_ = json.Unmarshal(value, &values) // What is no object has nothing below it.
	}
	return field, value
}
