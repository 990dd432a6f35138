package cluster

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/internal/yamlfile"
)

const (
	keyForm   = "the key must be NAME or DOMAIN/NAME, such as example.com/tier: a lower-case domain, and a name of " + valueForm
	valueForm = "up to 63 letters and digits, with - _ or . between them"
)

var (
	taintEffects = []string{"NoSchedule", "PreferNoSchedule", "NoExecute"}
	ownLabels    = []string{"kubernetes.io/hostname", "kubernetes.io/os", "kubernetes.io/arch", "node-role.kubernetes.io/control-plane"}
)

func (l loader) labels(field string, labels map[string]string) map[string]string {
	for _, key := range sortedKeys(labels) {
		switch field := yamlfile.Child(field, key); {
		case len(validation.IsQualifiedName(key)) > 0:
			l.doc.Faultf(field, keyForm)
		case slices.Contains(ownLabels, key):
			l.doc.Faultf(field, "is set by Kubernetes, from the node's name, machine and role; remove it")
		case len(validation.IsValidLabelValue(labels[key])) > 0:
			l.doc.Faultf(field, "the value must be empty, or %s", valueForm)
		}
	}
	return labels
}

func (l loader) taints(list string, texts []string) (taints []nodeconfig.Taint) {
	for i, text := range texts {
		pair, effect, _ := strings.Cut(text, ":")
		key, value, _ := strings.Cut(pair, "=")
		taint := nodeconfig.Taint{Key: key, Value: value, Effect: effect}
		switch field := yamlfile.Index(list, i); {
		case !slices.Contains(taintEffects, effect):
			l.doc.Faultf(field, "must be KEY=VALUE:EFFECT or KEY:EFFECT, with the effect %s", strings.Join(taintEffects, " or "))
		case len(validation.IsQualifiedName(key)) > 0:
			l.doc.Faultf(field, keyForm)
		case len(validation.IsValidLabelValue(value)) > 0:
			l.doc.Faultf(field, "the value must be %s", valueForm)
		case slices.ContainsFunc(taints, sameTaint(taint)):
			l.doc.Faultf(field, "repeats the key and effect of an earlier taint; keep one")
		default:
			taints = append(taints, taint)
		}
	}
	return taints
}

// sameTaint follows the API server, which allows one taint for each key and effect.
func sameTaint(a nodeconfig.Taint) func(nodeconfig.Taint) bool {
	return func(b nodeconfig.Taint) bool { return a.Key == b.Key && a.Effect == b.Effect }
}
