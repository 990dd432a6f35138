package cluster

import (
	"strings"
	"testing"
)

func TestKubeVIPsPoolMustBeOnALink(t *testing.T) {
	load := func(pool string) error {
		_, err := loadText(t, strings.Replace(head, "cilium-kpr", "p.yaml", 1)+
			"loadBalancer: {provider: kube-vip, addresses: "+pool+"}\n"+
			"nodes: [{name: a, role: control-plane, interfaces: [{name: a, addresses: 192.0.2.21/24}]}]\n",
			"p.yaml", "apiVersion: imgctl/v1\nkind: Profile\nname: p\nextends: cilium-kpr\ncomponents: [kube-vip]\n")
		return err
	}
	if err := load("192.0.2.80/28"); err != nil {
		t.Error(err)
	}
	wantInvalid(t, load("198.51.100.0/28"), "loadBalancer.addresses[0]: 198.51.100.0/28 lies outside the links of a")
}
