//go:build e2e

package netns

import (
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/imgctl/imgctl/test/netns/internal/kubeapi"
)

// The Widget comes before its CRD, and the ConfigMap's namespace is not there.
const ownObjects = `apiVersion: example.com/v1
kind: Widget
metadata: {name: "first"}
data: {value: shipped}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings, namespace: late}
data: {value: shipped}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "example:reader", namespace: ignored}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
    - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
`

func (s *site) withObjects(t *testing.T, settings, objects string) {
	writeFile(t, filepath.Join(s.dir, "objects.yaml"), []byte(objects), 0o644)
	s.describe(t, settings+noSigner+"addons: {manifests: [objects.yaml]}\n")
}

func TestAddonsAreAppliedOnceByOneControlPlane(t *testing.T) {
	s := newSite(t, "")
	s.withObjects(t, "controlPlane: {peers: [192.0.2.11, 192.0.2.12]}\ncni: {manage: false}\n", ownObjects)
	cp1 := s.controlPlane(t, 1)
	cp2 := s.add(t, "cp2", 12, cp1.config)
	boot(t, cp1, cp2)
	cp1.await(t, "waiting for ConfigMap late/settings to be accepted: its namespace does not exist")
	cp2.await(t, "its turn at the add-ons: cp1 is at work")

	const widget, records = "/apis/example.com/v1/namespaces/default/widgets/first", "/api/v1/namespaces/kube-system/configmaps/imgctl-addon-"
	api := cp2.api(t)
	_, err := kubeapi.Send(t.Context(), api, http.MethodPost, "/api/v1/namespaces", dataObject{Metadata: kubeapi.Metadata{Name: "late"}})
	must(t, err)
	awaitReady(t, cp1, cp2)
	wantText(t, fmt.Sprint(get[dataObject](t, api, records+"cilium").Data), "installedBy:cp1 managed:false")
	wantText(t, fmt.Sprint(get[dataObject](t, api, records+"manifests").Data), "installedBy:cp1 managed:true")
	wantText(t, fmt.Sprint(get[dataObject](t, api, widget).Data), "shipped")
	if strings.Contains(cp2.said(), "applying") {
		t.Error("the second control plane applied the objects too")
	}

	type scaled struct{ Spec struct{ Replicas int } }
	eventually(t, func() error {
		dns, err := kubeapi.Get[scaled](t.Context(), api, "/apis/apps/v1/namespaces/kube-system/deployments/coredns")
		if dns.Spec.Replicas != 2 {
			return errors.Join(err, fmt.Errorf("CoreDNS has %d replicas", dns.Spec.Replicas))
		}
		return nil
	})
}

func TestARefusedObjectIsNamedAndASecretNotQuoted(t *testing.T) {
	s := newSite(t, "")
	s.withObjects(t, onePeer, "{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {pin: 20262027}}\n---\n"+
		"{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {prots: []}}\n---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: fine}}\n")
	cp1 := s.controlPlane(t, 1)
	boot(t, cp1)
	line := cp1.await(t, "waiting for Secret login to be accepted")
	if wantText(t, line, "and 1 more"); strings.Contains(cp1.said(), "20262027") {
		t.Error("the console shows the Secret")
	}
	get[dataObject](t, cp1.api(t), "/api/v1/namespaces/default/configmaps/fine")
}
