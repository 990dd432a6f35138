package cluster

import (
	"strings"
	"testing"
)

func loadOlder(t *testing.T, text string) (*Cluster, error) {
	t.Helper()
	return loadText(t, strings.Replace(head, "cilium-kpr", "p.yaml", 1)+text,
		"p.yaml", "apiVersion: imgctl/v1\nkind: Profile\nname: p\nextends: cilium-kpr\nkubernetes: \"1.35\"\n")
}

func TestOlderMinorRefusesANewerFlag(t *testing.T) {
	const text = "components: {controllerManager: {args: {concurrent-resourceclaim-syncs: 5}}}"
	resolved(t, anyControlPlane, text)
	_, err := loadOlder(t, text)
	wantInvalid(t, err, "concurrent-resourceclaim-syncs", "has no such flag")
}

func TestCheckVersions(t *testing.T) {
	c, err := loadOlder(t, "")
	if err != nil {
		t.Fatal(err)
	}
	lock, _ := c.lock()
	etcd := lock.Components["etcd"].Version
	if err := c.CheckVersions(map[string]string{"kubernetes": "v1.35.4", "etcd": etcd}); err != nil {
		t.Error(err)
	}
	wantInvalid(t, c.CheckVersions(map[string]string{"kubernetes": "v1.36.3", "etcd": etcd}), "has kubernetes v1.36.3", "has v1.35.4", "imgctl lock")
	wantInvalid(t, c.CheckVersions(map[string]string{"kubernetes": "v1.35.4"}), "etcd of no known version")
}

func TestUnaccepted(t *testing.T) {
	c, err := loadOlder(t, "")
	if err != nil {
		t.Fatal(err)
	}
	config := resolved(t, anyControlPlane, "components: {controllerManager: {args: {concurrent-resourceclaim-syncs: 5, v: 2}},\n"+
		"  kubelet: {config: {memoryReservationPolicy: None, maxPods: 50, systemReserved: {cpu: 100m}, logging: {verbosity: 2}}}}")
	config.Components.APIServer.FeatureGates = map[string]bool{"Gone": true, "APIServerTracing": false, "APIResponseCompression": false}
	config.Components.Kubelet.Config["shutdownGracePeriodByPodPriority"] = []byte(`[{"priority":1,"gone":1}]`)
	wantJSON(t, c.Unaccepted(config), `["components.apiServer.featureGates.APIServerTracing","components.apiServer.featureGates.Gone",`+
		`"components.controllerManager.args.concurrent-resourceclaim-syncs","components.kubelet.config.memoryReservationPolicy",`+
		`"components.kubelet.config.shutdownGracePeriodByPodPriority[0].gone"]`)

	for _, path := range []string{"testdata/every/cluster.yaml", "testdata/every/router.yaml"} {
		every := loaded(t, path)
		for _, s := range every.Selectors() {
			if config, err := every.Resolve(s); err != nil || every.Unaccepted(config) != nil {
				t.Errorf("%s: Load took %v; error %v", path, every.Unaccepted(config), err)
			}
		}
	}
}
