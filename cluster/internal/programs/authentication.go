package programs

import (
	"slices"
	"strings"

	"github.com/imgctl/imgctl/internal/yamlfile"
)

const limitAnonymous = "let anonymous requests reach /livez, /readyz and /healthz, under `anonymous.conditions` in an authentication-config file"

// authentication refuses the API server's flags that shut out its own probes or the nodes.
// fields says where each flag stands.
func (c Checker) authentication(args map[string][]string, fields map[string]string) {
	if slices.Contains(args["anonymous-auth"], "false") {
		c.Doc.Faultf(fields["anonymous-auth"], "false fails the kubelet's probes, so the API server would be restarted for ever; remove it, and %s", limitAnonymous)
	}
	if values, ok := args["authorization-mode"]; ok {
		modes := strings.Split(strings.Join(values, ","), ",")
		known := []string{"Node", "RBAC", "Webhook", "ABAC", "AlwaysAllow", "AlwaysDeny"}
		for i, mode := range modes {
			if !slices.Contains(known, mode) || slices.Index(modes, mode) < i {
				c.Doc.Faultf(fields["authorization-mode"], "%s is no mode, or is repeated; use each of %s at most once, with no spaces",
					yamlfile.Quote(mode), strings.Join(known, ", "))
			}
		}
		if !slices.Contains(modes, "Node") || !slices.Contains(modes, "RBAC") {
			c.Doc.Faultf(fields["authorization-mode"], "without both Node and RBAC, kubelets and controllers are refused; start it with Node,RBAC")
		}
	}
	for _, name := range sortedKeys(args) {
		for file, prefixes := range map[string][]string{
			"authentication-config": {"oidc-"},
			"authorization-config":  {"authorization-mode", "authorization-webhook-"},
		} {
			if args[file] != nil && slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
				c.Doc.Faultf(fields[name], "the API server does not take this together with %s; move it into that file", file)
			}
		}
	}
}
