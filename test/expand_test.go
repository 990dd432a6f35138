//go:build e2e

package test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/internal/kubeobjects"
	"github.com/imgctl/imgctl/internal/render"
	"github.com/imgctl/imgctl/manifests"
)

// upstreamVariable names a folder with the real calico.yaml, canal.yaml and kube-router.yaml.
const upstreamVariable = "IMGCTL_TEST_UPSTREAM"

// expander does with a rendered node's add-ons what a control plane does, up to applying them.
type expander struct {
	t             *testing.T
	helm, kubectl tool
	// charts and manifests stand for the image's folders.
	charts    map[string]string
	manifests string
	seen      map[string]bool
	distinct  map[string]kubeobjects.Object
}

// moduleDir returns the source of a component that a shipped profile pins.
func moduleDir(t *testing.T, profileName, component string) string {
	lock := shippedLock(t, profileName)
	download := exec.CommandContext(t.Context(), "go", "mod", "download", "-json", lock.Components[component].Module+"@"+lock.Components[component].Version)
	download.Dir = t.TempDir()
	text, err := download.Output()
	must(t, err)
	var module struct{ Dir string }
	must(t, json.Unmarshal(text, &module))
	return module.Dir
}

func newExpander(t *testing.T) *expander {
	cilium := moduleDir(t, "cilium", "cilium")
	e := &expander{
		t: t, helm: tool{t: t, path: pinned(t, "helm"), name: "helm"}, kubectl: tool{t: t, path: pinned(t, "kubernetes"), name: "kubectl"},
		manifests: t.TempDir(), seen: map[string]bool{}, distinct: map[string]kubeobjects.Object{},
		charts: map[string]string{
			"cilium":         cilium + "/install/kubernetes/cilium",
			"flannel":        moduleDir(t, "flannel", "flannel") + "/chart/kube-flannel",
			"metrics-server": moduleDir(t, "flannel", "metrics-server") + "/charts/metrics-server",
		},
	}
	must(t, os.CopyFS(e.manifests, os.DirFS(cmp.Or(os.Getenv(upstreamVariable), "testdata/upstream"))))
	must(t, os.Symlink(moduleDir(t, "flannel", "metallb")+"/config/manifests/metallb-native.yaml", filepath.Join(e.manifests, "metallb.yaml")))
	// Cilium's operator would make these.
	definitions, err := filepath.Glob(cilium + "/pkg/k8s/apis/cilium.io/client/crds/*/cilium[bl][g2o]*.yaml")
	must(t, err)
	for _, file := range definitions {
		data, err := os.ReadFile(file)
		must(t, err)
		e.keep(data)
	}
	return e
}

func (e *expander) keep(data []byte) {
	objects, err := kubeobjects.Parse(data)
	must(e.t, err)
	for _, object := range objects {
		e.distinct[string(object.JSON)] = object
	}
}

func (e *expander) add(result render.Result) {
	for _, file := range result.Files {
		dir, name := path.Split(file.Path)
		key := file.Path + string(file.Data)
		if e.seen[key] || !strings.HasPrefix(dir, "/addons/") && file.Path != manifests.VIPPodPath {
			continue
		}
		e.seen[key] = true
		switch release, isValues := strings.CutSuffix(name, "-values.yaml"); {
		case isValues:
			e.keep(e.helm.run(file.Data, "template", release, e.charts[release], "--namespace=kube-system", "--kube-version=1.36", "--values=-"))
		case name == "patches.yaml":
			list, _ := result.Find(dir + "kustomization.yaml")
			folder := rendering{"/" + name: file.Data, "/kustomization.yaml": bytes.ReplaceAll(list, []byte(imagemeta.ManifestsDir), []byte(e.manifests))}.unpack(e.t)
			e.keep(e.kubectl.run(nil, "kustomize", "--load-restrictor=LoadRestrictionsNone", folder))
		case name != "kustomization.yaml":
			e.keep(file.Data)
		}
	}
}

// validate creates only what other objects need, so that no two variants of one are merged.
func (e *expander) validate(kubectl tool) {
	var groundwork, rest []byte
	for _, text := range slices.Sorted(maps.Keys(e.distinct)) {
		if kind := e.distinct[text].Kind; kind == "Namespace" || kind == "CustomResourceDefinition" {
			groundwork = fmt.Appendln(groundwork, text)
		} else {
			rest = fmt.Appendln(rest, text)
		}
	}
	apply := []string{"apply", "--server-side", "--force-conflicts", "--validate=strict", "--filename=-"}
	kubectl.run(groundwork, apply...)
	kubectl.run(nil, "wait", "--for=condition=Established", "crd", "--all", "--timeout=10m")
	apply = append(apply, "--dry-run=server")
	if accepted := bytes.Count(kubectl.run(rest, apply...), []byte("\n")); accepted != bytes.Count(rest, []byte("\n")) {
		e.t.Errorf("%d objects were accepted, of %d", accepted, bytes.Count(rest, []byte("\n")))
	}
	const outdated = `{"apiVersion": "cilium.io/v2", "kind": "CiliumLoadBalancerIPPool", "metadata": {"name": "a"}, "spec": {"cidrs": []}}`
	if _, err := kubectl.try([]byte(outdated), apply...); err == nil || !strings.Contains(err.Error(), "cidrs") {
		e.t.Errorf("a field that Cilium has dropped: got %v", err)
	}
}
