package addons

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/imgctl/imgctl/firstboot/internal/host"
	"github.com/imgctl/imgctl/firstboot/internal/kube"
	"github.com/imgctl/imgctl/manifests"
)

// cluster serves three kinds in any API version, and has a deployed Helm release once helm has run.
type cluster struct {
	Installer
	t        *testing.T
	lease    cable
	records  map[string]json.RawMessage
	released bool
	// done lists what has changed, apart from the records.
	done []string
}

func newCluster(t *testing.T) *cluster {
	c := &cluster{t: t, lease: cable{leaseAPI: &leaseAPI{}}, records: map[string]json.RawMessage{}}
	c.Installer = Installer{
		API: kube.NewClient("api", c), Root: host.Root(t.TempDir()), Node: "cp1", Detail: func(string) {},
		Digest: func(addon manifests.Addon) string { return fmt.Sprint(addon.Chart, addon.Manifests) },
		Run: func(_ context.Context, program string, args ...string) ([]byte, error) {
			c.released, c.done = args[0] != "uninstall", append(c.done, program+" "+args[0])
			return nil, nil
		},
		Await: func(_ context.Context, check func() string) error {
			if waitingFor := check(); waitingFor != "" {
				return errors.New(waitingFor)
			}
			return nil
		},
	}
	return c
}

func (c *cluster) RoundTrip(r *http.Request) (*http.Response, error) {
	at, w := r.URL.Path, httptest.NewRecorder()
	isRecord := strings.HasPrefix(at, recordPath(""))
	var err error
	switch {
	case strings.HasPrefix(at, leases):
		return c.lease.RoundTrip(r)
	case at == recordsPath:
		var list kube.List[json.RawMessage]
		for _, record := range c.records {
			list.Items = append(list.Items, record)
		}
		err = json.NewEncoder(w).Encode(list)
	case isRecord && r.Method == http.MethodPatch:
		c.records[at], err = io.ReadAll(r.Body)
	case isRecord && r.Method == http.MethodDelete:
		delete(c.records, at)
	case isRecord && c.records[at] == nil:
		w.WriteHeader(http.StatusNotFound)
	case isRecord:
		_, err = w.Write(c.records[at])
	case path.Base(at) == "secrets":
		if r.Method == http.MethodDelete && !strings.Contains(r.URL.RawQuery, "pending") {
			c.t.Error("the history of a deployed release was deleted")
		}
		_, err = w.WriteString(map[bool]string{false: `{}`, true: `{"items": [{"metadata": {"labels": {"status": "deployed"}}}]}`}[c.released])
	case path.Base(at) == "customresourcedefinitions":
		if slices.Contains(c.done, "POST CRD") {
			w.WriteHeader(http.StatusConflict)
		}
		c.done = append(c.done, r.Method+" CRD")
	case r.Method == http.MethodGet:
		_, err = w.WriteString(`{"resources": [{"name": "widgets", "kind": "Widget", "namespaced": true}, {"name": "namespaces", "kind": "Namespace"},
			{"name": "persistentvolumeclaims", "kind": "PersistentVolumeClaim", "namespaced": true}]}`)
	default:
		c.done = append(c.done, r.Method+" "+path.Base(at))
	}
	return w.Result(), err
}

// addon takes each object as its API version, kind and name.
func (c *cluster) addon(name string, objects ...string) manifests.Addon {
	addon := manifests.Addon{Release: manifests.Release{Name: name, Namespace: "apps"}}
	for _, object := range objects {
		file, parts := "/addons/"+object, strings.Fields(object)
		if err := c.Root.WriteFile(file, fmt.Appendf(nil, "apiVersion: %s\nkind: %s\nmetadata: {name: %s}\n", parts[0], parts[1], parts[2]), 0o600); err != nil {
			c.t.Fatal(err)
		}
		addon.Manifests = append(addon.Manifests, file)
	}
	return addon
}

func (c *cluster) wantUpdate(want string, wanted ...manifests.Addon) {
	c.t.Helper()
	c.done = nil
	err := c.Update(c.t.Context(), wanted)
	if slices.Sort(c.done); err != nil || strings.Join(c.done, ", ") != want {
		c.t.Errorf("did %q, want %q; error %v", c.done, want, err)
	}
}

func TestUpdatePrunesAllButWhatHoldsData(t *testing.T) {
	c := newCluster(t)
	app := c.addon("app", "v1 Namespace ns", "v1 PersistentVolumeClaim data", "v1 Widget a", "v1 Widget b")
	c.wantUpdate("PATCH a, PATCH b, PATCH data, PATCH ns", app)
	c.wantUpdate("", app)
	c.wantUpdate("DELETE b, PATCH a", c.addon("app", "v1 Widget a"))
	c.wantUpdate("DELETE a")
	if len(c.records) > 0 {
		t.Errorf("left %s", c.records)
	}
}

func TestDefinitionsAreCreatedOnceAndLeftToTheirOperator(t *testing.T) {
	c := newCluster(t)
	network := c.addon("network")
	network.Chart = "/chart"
	network.Definitions = append(c.addon("", "v1 CRD new", "v1 CRD taken").Manifests, "/not/in/this/image")
	if err := c.Install(t.Context(), network); err != nil || strings.Join(c.done, ", ") != "helm install, POST CRD, POST CRD" {
		t.Errorf("did %q; error %v", c.done, err)
	}
	c.Image = "newer"
	c.wantUpdate("helm upgrade", network)
	c.wantUpdate("helm uninstall")
}

func TestUpdateKnowsAnObjectInAnotherAPIVersion(t *testing.T) {
	c := newCluster(t)
	c.wantUpdate("PATCH a", c.addon("app", "example.com/v1beta1 Widget a"))
	c.wantUpdate("PATCH a", c.addon("app", "example.com/v1 Widget a"))
	c.wantUpdate("DELETE a, PATCH a", c.addon("app", "example.org/v1 Widget a"))
}

func TestUpdateKeepsAnObjectThatAnotherAddonHas(t *testing.T) {
	c := newCluster(t)
	c.wantUpdate("PATCH a, PATCH b, PATCH moves", c.addon("first", "v1 Widget a"), c.addon("second", "v1 Widget b", "v1 Widget moves"))
	c.wantUpdate("PATCH a, PATCH b, PATCH moves", c.addon("first", "v1 Widget a", "v1 Widget moves"), c.addon("second", "v1 Widget b"))
}

func TestGoingBackAfterAFailedUpdatePutsTheOldObjectsBack(t *testing.T) {
	c := newCluster(t)
	good := c.addon("app", "v1 Widget a")
	c.wantUpdate("PATCH a", good)
	if err := c.Update(t.Context(), []manifests.Addon{c.addon("app", "v2 Widget a", "v1 Unknown b")}); err == nil {
		t.Fatal("an unknown kind was accepted")
	}
	c.wantUpdate("PATCH a", good)
}

func TestWhenChangedWorksForANewDigestAndAfterAFailure(t *testing.T) {
	c, worked := newCluster(t), ""
	for _, digest := range []string{"a", "a", "b", "!", "b"} {
		_ = c.WhenChanged(t.Context(), KubeProxy, digest, func() error {
			if worked += digest; digest == "!" {
				return errors.New("half done")
			}
			return nil
		})
	}
	if c.wantUpdate(""); worked != "ab!b" || len(c.records) != 1 {
		t.Errorf("worked for %q, and left %s", worked, c.records)
	}
}

func TestUpdateLeavesWhatWasHandedOver(t *testing.T) {
	c := newCluster(t)
	c.wantUpdate("PATCH a", c.addon("app", "v1 Widget a"))
	if err := c.HandOver(t.Context(), "app"); err != nil {
		t.Fatal(err)
	}
	c.wantUpdate("")
	c.wantUpdate("", c.addon("app", "v1 Widget b"))
}

func TestUpdateUpgradesAndUninstallsAChart(t *testing.T) {
	c := newCluster(t)
	app := c.addon("app")
	app.Chart = "app-1.tgz"
	c.wantUpdate("helm install", app)
	c.wantUpdate("", app)
	app.Chart = "app-2.tgz"
	c.wantUpdate("helm upgrade", app)
	app.Chart, app.Namespace = "app-3.tgz", "elsewhere"
	c.wantUpdate("helm install, helm uninstall", app)
	c.wantUpdate("helm uninstall")
}
