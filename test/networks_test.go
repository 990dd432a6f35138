//go:build e2e

package test

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/imgctl/imgctl/builder"
	"github.com/imgctl/imgctl/cluster"
	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/internal/render"
	"github.com/imgctl/imgctl/internal/yamlfile"
	"github.com/imgctl/imgctl/manifests"
)

// combination is one choice of each. A VIP or load balancer is a provider and a mode.
type combination struct{ profile, cni, proxy, vip, lb string }

func combinations() (all []combination) {
	for network := range strings.FieldsSeq("cilium-kpr/cilium cilium/cilium flannel/flannel calico/calico canal/canal kube-router/kube-router custom-cni/custom flannel/none") {
		profile, cni, _ := strings.Cut(network, "/")
		for proxy := range strings.FieldsSeq("replaced none iptables nftables ipvs") {
			for vip := range strings.FieldsSeq("none/arp keepalived/arp keepalived/bgp kube-vip/arp kube-vip/bgp") {
				for lb := range strings.FieldsSeq("none/ cilium-l2/l2 cilium-bgp/bgp metallb/l2 metallb/bgp kube-vip/l2 kube-vip/bgp") {
					all = append(all, combination{profile, cni, proxy, vip, lb})
				}
			}
		}
	}
	return all
}

// works restates the manual's rules.
func (c combination) works() bool {
	replaced := c.proxy == "replaced"
	switch {
	case c.proxy == "none", c.vip == "keepalived/bgp":
	case replaced && slices.Contains([]string{"flannel", "calico", "canal"}, c.cni), !replaced && c.profile == "cilium-kpr":
	case strings.HasPrefix(c.lb, "cilium") && c.cni != "cilium", c.lb == "cilium-l2/l2" && !replaced:
	case strings.HasSuffix(c.vip, "bgp") && strings.HasSuffix(c.lb, "bgp"):
	default:
		return true
	}
	return false
}

const (
	routers   = "bgp: {localASN: 4200000001, peers: [{address: 192.0.2.1, asn: 64513, passwordFile: password}, {address: 192.0.2.2, asn: 64513}]}\n"
	dualStack = "network: {podCIDRs: [10.244.0.0/16, 'fd00::/56'], serviceCIDRs: [10.96.0.0/12, 'fd01::/112']}\n"
	ipv6Alone = "network: {podCIDRs: ['fd00::/56'], serviceCIDRs: ['fd01::/112']}\n"
)

func (c combination) settings() string {
	vip, vipMode, _ := strings.Cut(c.vip, "/")
	text := fmt.Sprintf("controlPlane: {peers: [192.0.2.21, 192.0.2.22, 192.0.2.23], vip: {address: 192.0.2.10, provider: %s, mode: %s}}\n", vip, vipMode)
	custom := map[string]string{"custom": ", custom: {manifests: own.yaml}"}[c.cni]
	text += fmt.Sprintf("cni: {provider: %s, kubeProxyReplacement: %t%s}\nkubeProxy: {mode: %s}\n", c.cni, c.proxy == "replaced", custom, strings.Replace(c.proxy, "replaced", "none", 1))
	if lb, mode, _ := strings.Cut(c.lb, "/"); lb != "none" {
		text += fmt.Sprintf("loadBalancer: {provider: %s, mode: %s, addresses: [198.51.100.0/28, 192.0.2.80-192.0.2.90]}\n", lb, mode)
	}
	if strings.Contains(c.vip+c.lb, "bgp") {
		text += routers
	}
	return text
}

// furtherSettings turn on what no combination does, by profile.
var furtherSettings = map[string][]string{
	"cilium-kpr": {
		"cni: {networkPolicy: false, cilium: {routing: native, encryption: wireguard, hubble: true, mtu: 1450, devices: [en+], values: {bpf: {masquerade: true}}}}\n" + dualStack,
		"addons: {metricsServer: true, manifests: own.yaml}\ncloudProvider: external\n",
		"loadBalancer: {provider: cilium-bgp, addresses: '2001:db8:1::/120'}\nbgp: {localASN: 1, peers: [{address: '2001:db8::1', asn: 2}]}\n" + ipv6Alone,
	},
	"flannel": {
		"cni: {networkPolicy: false, flannel: {backend: wireguard}}\nloadBalancer: {provider: metallb, addresses: [192.0.2.80, '2001:db8::80-2001:db8::90']}\n" + dualStack,
		"cni: {flannel: {backend: host-gw}}\ncontrolPlane: {peers: '2001:db8::21', vip: {address: '2001:db8::10'}}\n" + ipv6Alone,
	},
	"calico":      {"cni: {calico: {encapsulation: ipip, mtu: 1480}}\n", dualStack, "cni: {calico: {encapsulation: none}}\n" + ipv6Alone},
	"canal":       {"cni: {canal: {backend: host-gw, mtu: 1500}}\n"},
	"kube-router": {"cni: {networkPolicy: false, kube-router: {overlay: none}}\n" + dualStack, ipv6Alone},
}

// renderer renders control planes on profiles that have every component.
type renderer struct {
	t      *testing.T
	dir    string
	images map[string]imagemeta.Image
}

func (r renderer) write(name, text string) string {
	must(r.t, os.WriteFile(filepath.Join(r.dir, name), []byte(text), 0o600))
	return filepath.Join(r.dir, name)
}

func (r renderer) render(profile, settings string) (render.Result, error) {
	r.write("profile.yaml", "{apiVersion: imgctl/v1, kind: Profile, name: all, extends: "+profile+", components: [metallb, kube-vip]}")
	c, err := cluster.Load(r.write("cluster.yaml", "apiVersion: imgctl/v1\nkind: Cluster\nname: test\nprofile: ./profile.yaml\n"+settings))
	if err != nil {
		return render.Result{}, err
	}
	if _, known := r.images[profile]; !known {
		r.images[profile], err = builder.Describe(c.Profile)
		must(r.t, err)
	}
	role := cluster.Selector{Role: nodeconfig.ControlPlane}
	request := render.Request{Name: "cp1", Image: r.images[profile], Secrets: c.RedactedSecrets(role), Link: manifests.Link{Name: "eno1"}}
	request.Config, err = c.Resolve(role)
	must(r.t, errors.Join(err, manifests.Supported(request.Config, request.Image)))
	for _, services := range request.Config.Network.ServiceCIDRs {
		request.Addresses = append(request.Addresses, netip.MustParseAddr(map[bool]string{true: "192.0.2.21", false: "2001:db8::21"}[services.Addr().Is4()]))
	}
	result, err := render.Node(request)
	must(r.t, err)
	return result, nil
}

func TestRenderEveryNetworkForARealAPIServer(t *testing.T) {
	r := renderer{t, t.TempDir(), map[string]imagemeta.Image{}}
	r.write("own.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: own}}")
	objects, rendered := newExpander(t), 0
	for _, c := range combinations() {
		result, err := r.render(c.profile, c.settings())
		faults, refused := errors.AsType[*yamlfile.Error](err)
		switch {
		case c.works() != (err == nil):
			t.Errorf("%+v: got %v", c, err)
		case err == nil:
			rendered++
			objects.add(result)
		case !refused || slices.ContainsFunc(faults.Faults, func(f yamlfile.Fault) bool { return f.Line == 0 || !strings.Contains(f.Problem, "; ") }):
			t.Errorf("%+v is refused without a place, a cause and a cure: %v", c, err)
		}
	}
	for profile, all := range furtherSettings {
		for _, settings := range all {
			result, err := r.render(profile, settings)
			must(t, err)
			objects.add(result)
		}
	}
	t.Logf("%d of %d combinations are rendered, to %d distinct objects", rendered, len(combinations()), len(objects.distinct))
	objects.validate(startAPIServer(t))
}
