//go:build e2e

package netns

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/imgctl/imgctl/test/netns/internal/kubeapi"
)

func TestManualBootstrapThenGrowing(t *testing.T) {
	s := newSite(t, "controlPlane: {peers: [192.0.2.12], bootstrap: manual}\n"+noSigner)
	cp2, w1 := s.controlPlane(t, 2), s.worker(t, 1)
	boot(t, cp2, w1)
	cp2.await(t, "run `imgctl bootstrap`")
	s.order(t, "bootstrap", "--node", "cp2", "--dry-run")
	wantNoMember(t, cp2, w1)
	s.order(t, "bootstrap", "--node", "cp2", "--yes")
	awaitReady(t, cp2, w1)
	before := writeWitness(t, cp2)
	wantText(t, s.refused(t, "bootstrap", "--node", "cp2", "--yes"), "member")

	// The new first peer would be the one to found a cluster.
	s.describe(t, threePeers+noSigner)
	cp1, cp3 := s.controlPlane(t, 1), s.controlPlane(t, 3)
	boot(t, cp1)
	cp1.await(t, "not in the cluster's peer list")
	wantNoMember(t, cp1)
	s.order(t, "apply", "--old-configs-withdrawn")
	boot(t, cp3)
	awaitReady(t, cp1, cp3)
	before.wantCluster(t, cp1, cp2, cp3)
	before.wantReady(t, cp1, cp2, cp3, w1)

	// The worker's config names only the founder, so it goes by what it has learned since.
	awaitBalancing(t, w1, cp1, cp2, cp3)
	cp2.powerOff(t)
	w1.powerOff(t)
	bringUp(t, w1)
	before.wantNodes(t, cp1, w1)
}

func TestDiscoveryBehindAnEndpointOnPort443(t *testing.T) {
	s := newSite(t, `controlPlane: {discovery: {dns: cp.example.com, count: 3}, endpoint: "api.example.com:443", nodeAccess: endpoint}`+"\n"+noSigner)
	const twoRecords = gateway + " api.example.com\n192.0.2.11 cp.example.com\n192.0.2.12 cp.example.com\n"
	setHosts(t, twoRecords)
	relay(t, gateway+":443", "", "192.0.2.11:6443", "192.0.2.12:6443", "192.0.2.13:6443")
	relay(t, gateway+":7443", "", "192.0.2.11:7443", "192.0.2.12:7443", "192.0.2.13:7443")
	cp1, cp2, cp3 := s.trio(t)
	boot(t, cp1, cp2, cp3)
	cp1.await(t, `cluster: waiting for .*cp\.example\.com`)
	wantNoMember(t, cp1, cp2, cp3)

	setHosts(t, twoRecords+"192.0.2.13 cp.example.com\n")
	awaitReady(t, cp1, cp2, cp3)
	before := writeWitness(t, cp3)
	before.wantCluster(t, cp1, cp2, cp3)

	// Now only the endpoint leads to a control plane.
	setHosts(t, gateway+" api.example.com\n")
	w1 := s.worker(t, 1)
	bringUp(t, w1)
	before.wantNodes(t, cp1, w1)
	wantServer(t, w1.path("/etc/kubernetes/kubelet.conf"), "https://api.example.com:443")
	s.imgctl(t, "kubeconfig", "-o", "secrets/kubeconfig")
	outside := wantServer(t, s.dir+"/secrets/kubeconfig", "https://api.example.com:443")
	get[dataObject](t, outside, witnessPaths[0]+"/"+before.name)
}

func TestDirectAccess(t *testing.T) {
	s := newSite(t, "controlPlane: {peers: [cp1.example.com], nodeAccess: direct}\n"+noSigner)
	setHosts(t, "192.0.2.11 cp1.example.com\n")
	cp1, w1 := s.controlPlane(t, 1), s.worker(t, 1)
	bringUp(t, w1, cp1)
	writeWitness(t, cp1).wantReady(t, cp1, w1)
	wantServer(t, w1.path("/etc/kubernetes/kubelet.conf"), "https://cp1.example.com:6443")
}

func wantServer(t *testing.T, kubeconfig, server string) kubeapi.Client {
	t.Helper()
	client, err := kubeapi.Load(kubeconfig)
	must(t, err)
	if client.Server != server {
		t.Errorf("%s names %s, not %s", kubeconfig, client.Server, server)
	}
	return client
}

// awaitBalancing returns once a node's balancer lists just these control planes.
func awaitBalancing(t *testing.T, m *machine, controlPlanes ...*machine) {
	t.Helper()
	var want []string
	for _, controlPlane := range controlPlanes {
		want = append(want, controlPlane.address.String()+":6443")
	}
	eventually(t, func() error {
		var list struct{ Servers []string }
		if err := kubeapi.ReadYAML(m.path("/var/lib/imgctl/apiservers.json"), &list); err != nil || !slices.Equal(list.Servers, want) {
			return errors.Join(err, fmt.Errorf("%s balances over %v, not %v", m.name, list.Servers, want))
		}
		return nil
	})
}
