package manifests

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/imgctl/imgctl/internal/nodeconfig"
)

// flags holds a program's flags by name. A flag is repeated for each of its values.
type flags map[string][]string

// displaced lists the defaults that could clash with a flag of the user's, and so give way to it.
var displaced = map[string][]string{
	"authorization-config":        {"authorization-mode"},
	"leader-elect-lease-duration": {"leader-elect-renew-deadline"},
}

// with lays the user's flags over defaults. Feature gates merge one by one.
func (f flags) with(user nodeconfig.Flags) flags {
	merged := maps.Clone(f)
	for name := range user.Args {
		for _, other := range displaced[name] {
			delete(merged, other)
		}
	}
	maps.Copy(merged, user.Args)

	gates := map[string]string{}
	for _, gate := range merged.list("feature-gates") {
		name, value, _ := strings.Cut(gate, "=")
		gates[name] = value
	}
	for name, on := range user.FeatureGates {
		gates[name] = strconv.FormatBool(on)
	}
	if len(gates) > 0 {
		merged["feature-gates"] = []string{pairList(gates)}
	}
	return merged
}

// value returns the value that counts for a flag that takes one.
func (f flags) value(name string) string {
	if values := f[name]; len(values) > 0 {
		return values[len(values)-1]
	}
	return ""
}

// list returns the items of a flag that takes a comma-separated list.
func (f flags) list(name string) []string {
	return strings.FieldsFunc(strings.Join(f[name], ","), func(r rune) bool { return r == ',' || r == ' ' })
}

// args returns the flags as kubeadm takes them. It copies each value as it is, so escape must
// guard it against whatever reads kubeadm's output.
func (f flags) args(escape func(string) string) []arg {
	var args []arg
	for _, name := range slices.Sorted(maps.Keys(f)) {
		for _, value := range f[name] {
			args = append(args, arg{name, escape(value)})
		}
	}
	return args
}

// escapeForPod keeps the kubelet from expanding $(NAME) and $$ in a container's command or environment.
func escapeForPod(text string) string { return strings.ReplaceAll(text, "$", "$$") }

func pairList(pairs map[string]string) string {
	var texts []string
	for _, key := range slices.Sorted(maps.Keys(pairs)) {
		texts = append(texts, key+"="+pairs[key])
	}
	return strings.Join(texts, ",")
}
