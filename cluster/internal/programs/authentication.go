package programs

import (
	"net/url"
	"slices"
	"strings"

	"github.com/imgctl/imgctl/internal/yamlfile"
)

const limitAnonymous = "let anonymous requests reach /livez, /readyz and /healthz, under `anonymous.conditions` in an authentication-config file"

// authentication refuses the API server's flags that stop it, or shut out its own probes.
func (f flagSet) authentication() {
	const issuer, client = "oidc-issuer-url", "oidc-client-id"
	if f.value("anonymous-auth") == "false" {
		f.fault("anonymous-auth", "false fails the kubelet's probes, so the API server would be restarted for ever; remove it, and %s", limitAnonymous)
	}
	if f.replacedBy("authentication-config", "oidc-") || f.anyFaulty(issuer, client) {
		return
	}
	if f.value(issuer) == "" || f.value(client) == "" {
		f.fault(strings.Join(f.starting("oidc-"), " "), "any oidc flag needs both %s and %s; set them", issuer, client)
	} else if u, err := url.Parse(f.value(issuer)); err != nil || u.Scheme != "https" || u.RawQuery+u.Fragment != "" {
		f.fault(issuer, "must be an https URL with no ? or # part, such as https://login.example.com")
	}
}

// authorization refuses the flags that stop the API server, or shut out the nodes.
func (f flagSet) authorization() {
	const flag = "authorization-mode"
	if f.replacedBy("authorization-config", flag, "authorization-webhook-") || f.anyFaulty(flag) {
		return
	}
	modes := []string{"Node", "RBAC"}
	if f.has(flag) {
		modes = strings.Split(f.value(flag), ",")
	}
	known := []string{"Node", "RBAC", "Webhook", "ABAC", "AlwaysAllow", "AlwaysDeny"}
	for i, mode := range modes {
		if !slices.Contains(known, mode) || slices.Index(modes, mode) < i {
			f.fault(flag, "%s is no mode, or is repeated; use each of %s at most once, with no spaces", yamlfile.Quote(mode), strings.Join(known, ", "))
		}
	}
	if !slices.Contains(modes, "Node") || !slices.Contains(modes, "RBAC") {
		f.fault(flag, "without both Node and RBAC, kubelets and controllers are refused; start it with Node,RBAC")
	}
	// Its authorizer answers "no opinion", so the next mode decides.
	if slices.Contains(modes, "AlwaysDeny") {
		f.Doc.Warnf(f.fields[flag], "AlwaysDeny denies nothing that another mode allows, wherever it stands; remove it")
	}
	for mode, file := range map[string]string{"Webhook": "authorization-webhook-config-file", "ABAC": "authorization-policy-file"} {
		switch on, named := slices.Contains(modes, mode), f.value(file) != ""; {
		case f.anyFaulty(file):
		case on && !named:
			f.fault(flag, "%s needs %s; set that, or remove the mode", mode, file)
		case named && !on:
			f.fault(file, "needs the mode %s; set %s to Node,RBAC,%[1]s", mode, flag)
		}
	}
}

func (f flagSet) starting(prefix string) []string {
	return slices.DeleteFunc(sortedKeys(f.args), func(name string) bool { return !strings.HasPrefix(name, prefix) })
}

// replacedBy reports whether a config file is given, and then refuses the flags that it replaces.
func (f flagSet) replacedBy(file string, prefixes ...string) bool {
	if f.value(file) == "" {
		return f.anyFaulty(file)
	}
	for _, prefix := range prefixes {
		for _, name := range f.starting(prefix) {
			f.fault(name, "the API server does not take this together with %s; move it into that file", file)
		}
	}
	return true
}
