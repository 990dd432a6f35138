package nodeconfig

import (
	"encoding/json"
	"strconv"
)

// Setting returns the text of a flag or else of the config field that it overrides, or nil.
func (k Kubelet) Setting(flag, field string) *string {
	if values := k.Args[flag]; len(values) > 0 {
		return &values[len(values)-1]
	}
	raw, ok := k.Config[field]
	if !ok {
		return nil
	}
	var text string
	if json.Unmarshal(raw, &text) != nil {
		text = string(raw)
	}
	return &text
}

// Switch is Setting for a boolean.
func (k Kubelet) Switch(flag, field string) (on, set bool) {
	text := k.Setting(flag, field)
	if text == nil {
		return false, false
	}
	on, err := strconv.ParseBool(*text)
	return on, err == nil
}

// SelfSignedBy names the setting that keeps the kubelet from asking for a serving certificate, if one does.
func (k Kubelet) SelfSignedBy() string {
	const flag, field, gate = "rotate-server-certificates", "serverTLSBootstrap", "RotateKubeletServerCertificate"
	on, set := k.Switch(flag, field)
	gateOn, gateSet := k.FeatureGates[gate]
	switch {
	case set && !on && len(k.Args[flag]) > 0:
		return "args." + flag
	case set && !on:
		return "config." + field
	case !set && gateSet && !gateOn:
		return "featureGates." + gate
	}
	return ""
}
