// Package programs checks the settings of Kubernetes' programs against a lock's catalog, and gives
// each value the spelling that its program takes.
package programs

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/internal/yamlfile"
	"github.com/imgctl/imgctl/profiles"
)

// The programs' names in a catalog.
const (
	APIServer         = "kube-apiserver"
	ControllerManager = "kube-controller-manager"
	Scheduler         = "kube-scheduler"
	Etcd              = "etcd"
	Kubelet           = "kubelet"
	KubeProxy         = "kube-proxy"
)

// Checker records the faults of one program's settings, which stand at Field in Doc.
type Checker struct {
	Doc     *yamlfile.Document
	Field   string
	Name    string
	Accepts profiles.Program
	// Mounted lists the files that the cluster file carries into the program's pod.
	Mounted []string
}

// Flags returns the sound flags, without dashes, and the sound gates.
func (c Checker) Flags(args map[string][]string, gates map[string]*bool) nodeconfig.Flags {
	flags := nodeconfig.Flags{Args: map[string][]string{}, FeatureGates: map[string]bool{}}
	fields := map[string]string{}
	for _, key := range sortedKeys(args) {
		field, name := yamlfile.Child(c.Field+".args", key), strings.TrimLeft(key, "-")
		if first, ok := fields[name]; ok {
			c.Doc.Faultf(field, "is the same flag as on line %d; keep one of the two", c.Doc.Line(first))
			continue
		}
		fields[name] = field
		if takesPairs(c.Accepts.Flags[name]) && len(args[key]) > 0 && c.Doc.Line(yamlfile.Index(field, 0)) == 0 {
			// The value could not be read, most likely because it was written as a map.
			c.Doc.Faultf(field, "takes its pairs as one text; write `%s: \"KEY%sVALUE,KEY%[2]sVALUE\"`", name, pairSign(name))
		} else if values, err := c.flag(name, args[key]); err != nil {
			c.Doc.Faultf(field, "%v", err)
		} else {
			flags.Args[name] = values
		}
	}
	flagSet{c, flags.Args, fields}.check()
	for _, gate := range sortedKeys(gates) {
		if err := c.gate(gate, gates[gate]); err != nil {
			c.Doc.Faultf(yamlfile.Child(c.Field+".featureGates", gate), "%v", err)
		} else {
			flags.FeatureGates[gate] = *gates[gate]
		}
	}
	// Empty maps would make a config differ from one that sets nothing.
	if len(flags.Args) == 0 {
		flags.Args = nil
	}
	if len(flags.FeatureGates) == 0 {
		flags.FeatureGates = nil
	}
	return flags
}

func (c Checker) gate(name string, value *bool) error {
	switch state, known := c.Accepts.Gates[name]; {
	case !known:
		return c.unknown("feature gate", name, sortedKeys(c.Accepts.Gates))
	case value == nil:
		return errNoValue
	case state != profiles.GateFree && state != strconv.FormatBool(*value):
		return fmt.Errorf("is locked to %s in the profile's %s, which would not start; remove it", state, c.Name)
	}
	return nil
}

func (c Checker) unknown(what, name string, known []string) error {
	if meant, ok := yamlfile.Closest(name, known); ok {
		return fmt.Errorf("the profile's %s has no such %s; did you mean %s?", c.Name, what, meant)
	}
	return fmt.Errorf("the profile's %s has no such %s; remove it, or look up what replaced it in this version", c.Name, what)
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
