package cluster

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/imgctl/imgctl/internal/nodeconfig"
)

const discovered = "controlPlane: {discovery: {dns: CP.example.com., count: 3}"

func TestDiscoveryTakesThePlaceOfPeers(t *testing.T) {
	config := resolved(t, anyControlPlane, discovered+", bootstrap: manual, endpoint: 'lb:443', nodeAccess: endpoint}\n"+
		"proxy: {http: 'http://p'}\nnodes: [{name: b, role: control-plane}, {name: a, role: control-plane, interfaces: {name: e, addresses: 192.0.2.1/24}}]")
	wantJSON(t, config.ControlPlane, `{"discovery":{"dns":"cp.example.com","count":3},"manualBootstrap":true,"names":["a","b"],`+
		`"endpoint":"lb:443","nodeAccess":"endpoint","schedulable":false}`)
	if !slices.Contains(config.Proxy.NoProxy, "cp.example.com") {
		t.Errorf("got %v", config.Proxy.NoProxy)
	}
	if !resolved(t, anyControlPlane, "controlPlane: {discovery: {dns: cp, count: 1}}").ControlPlane.Schedulable {
		t.Error("a lone control plane takes no pods")
	}
}

func TestTheOnePeerOfDirectAccessIsNotProxied(t *testing.T) {
	config := resolved(t, anyControlPlane, "controlPlane: {peers: cp.example.com, nodeAccess: direct}\nproxy: {http: 'http://p'}")
	if !slices.Contains(config.Proxy.NoProxy, "cp.example.com") {
		t.Errorf("got %v", config.Proxy.NoProxy)
	}
}

func TestSettingsWithWhichNoClusterFormsAreRefused(t *testing.T) {
	wantOneFault(t, map[string]string{
		discovered + ", peers: [a, b, c]}":                        "keep one of the two",
		discovered + ", nodeAccess: direct}":                      "exactly one entry",
		discovered + ", nodeAccess: endpoint}":                    "needs controlPlane.endpoint",
		"controlPlane: {peers: [a, b, c], nodeAccess: direct}":    "there are 3",
		"controlPlane: {discovery: {count: 3}}":                   "discovery.dns: must be",
		"controlPlane: {discovery: {dns: 192.0.2.1, count: 3}}":   "addresses go in controlPlane.peers",
		"controlPlane: {discovery: {dns: localhost, count: 1}}":   "loopback",
		"controlPlane: {discovery: {dns: cp}, endpoint: 'a:443'}": "discovery.count: must be",
		"controlPlane: {discovery: {dns: cp, count: -1}}":         "discovery.count: must be",
		"controlPlane: {endpoint: 'a:443'}":                       "or controlPlane.discovery",
		"controlPlane: {vip: {address: 192.0.2.1}}":               "or controlPlane.discovery",
		"controlPlane: {bootstrap: false}":                        "auto or manual",
		discovered + "}\nnetwork: {podCIDRs: 10.244.0.0/23}":      "only 2 of the 3 nodes",

		"controlPlane: {discovery: {dns: cp, count: 1}}\nnodes: [{name: a, role: control-plane}, {name: b, role: control-plane}]": "nodes has 2",
	})
}

func TestDoubtfulControlPlanesGetAWarning(t *testing.T) {
	wantWarning(t, "controlPlane: {peers: [a, b]}", "2 control planes survive no more failures than 1")
	wantWarning(t, "controlPlane: {discovery: {dns: cp, count: 4}}", "odd number")
	wantWarning(t, "controlPlane: {peers: a, endpoint: 'a:443', nodeAccess: endpoint}", "only on port 6443")
	wantWarnings(t, map[string]string{"controlPlane: {peers: [a, b, c]}\nnodes: {name: w, role: worker}": ""})
}

func TestRemoveAfterReachesOnlyAPoolsUnlistedWorkers(t *testing.T) {
	const text = "pools: {p: {removeAfter: 1h30m}}\nnodes: {name: w, role: worker, pool: p}"
	for s, want := range map[Selector]time.Duration{
		{Pool: "p"}: 90 * time.Minute, {Node: "w"}: 0, {Role: nodeconfig.Worker}: 0, {Role: nodeconfig.ControlPlane, Pool: "p"}: 0,
	} {
		if got := resolved(t, s, text).RemoveAfter; got != want {
			t.Errorf("%+v: got %s", s, got)
		}
	}
	wantOneFault(t, map[string]string{
		"pools: {p: {removeAfter: 299s}}":                  "5m or more",
		"pools: {p: {removeAfter: 0}}":                     "5m or more",
		"pools: {p: {removeAfter: 30}}":                    "such as 30m",
		"pools: {p: {removeAfter: 2d}}":                    "48h",
		"nodes: {name: w, role: worker, removeAfter: 10m}": "only a pool takes it",
	})
}

func TestMachinesHaveTheirStaticAddresses(t *testing.T) {
	c, err := loadText(t, head+"pools: {p: {}}\nnodes: [{name: w, role: worker, pool: p}, {name: c, role: control-plane, interfaces: {name: e, addresses: 192.0.2.1/24}}]")
	if err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprint(c.Machines()); got != "[{w worker p invalid IP []} {c control-plane  192.0.2.1 []}]" {
		t.Errorf("got %s", got)
	}
}

func TestAWorkerGetsAConfigOnlyIfItCanFindItsCluster(t *testing.T) {
	for text, finds := range map[string]bool{"": false, "controlPlane: {peers: [a, b, c]}": true, discovered + "}": true} {
		file := withSecrets(t, text)
		c, err := Load(file)
		if err != nil {
			t.Fatal(err)
		}
		if _, err = c.Ignition(openSecrets(t, file), Selector{Role: nodeconfig.Worker}); !finds {
			wantInvalid(t, err, "controlPlane.peers", "controlPlane.discovery")
		} else if err != nil {
			t.Errorf("%s: %v", text, err)
		}
		if _, err := ignitionOf(file); err != nil {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestEtcdsMembershipFlagsAreImgctls(t *testing.T) {
	cases := map[string]string{}
	for _, flag := range []string{"enable-grpc-gateway", "strict-reconfig-check", "initial-cluster", "initial-cluster-state", "initial-cluster-token"} {
		cases[argsOf("etcd", flag+": false")] = "is imgctl's to set"
	}
	wantOneFault(t, cases)
}
