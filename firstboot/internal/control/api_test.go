package control

import (
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/imgctl/imgctl/firstboot/internal/kube"
)

// object is any Kubernetes object.
type object struct {
	Metadata struct {
		kube.Metadata
		OwnerReferences json.RawMessage `json:"ownerReferences,omitempty"`
	} `json:"metadata"`
	Data          json.RawMessage     `json:"data,omitempty"`
	Spec          json.RawMessage     `json:"spec,omitempty"`
	Status        json.RawMessage     `json:"status,omitempty"`
	Preconditions *kube.Preconditions `json:"preconditions,omitempty"`
	// nullable tells what a patch removes from what it sets to "".
	nullable struct {
		Metadata struct{ Labels, Annotations map[string]*string }
	}
}

// fakeAPI is an API server with versions, preconditions and label selectors.
type fakeAPI struct {
	mu      sync.Mutex
	objects map[string]object
	// cache, unless it is nil, answers the reads that allow a late answer.
	cache   map[string]object
	version int
	calls   []string
	// before sees each call first, and may fail it with a status.
	before func(call string) int
	down   bool
}

func (a *fakeAPI) RoundTrip(r *http.Request) (*http.Response, error) {
	call := r.Method + " " + r.URL.RequestURI()
	status, answer := 0, any(nil)
	if a.before != nil {
		status = a.before(call)
	}
	var body object
	if text := must(io.ReadAll(r.Body)); len(text) > 0 {
		check(errors.Join(json.Unmarshal(text, &body), json.Unmarshal(text, &body.nullable)))
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.down {
		return nil, errors.New("connection refused")
	}
	a.calls = append(a.calls, call)
	if status == 0 && r.Method == http.MethodGet {
		status, answer = a.read(r)
	} else if status == 0 {
		status = a.write(r.Method, r.URL.Path, body)
	}
	w := httptest.NewRecorder()
	w.WriteHeader(status)
	err := json.NewEncoder(w).Encode(answer)
	return w.Result(), err
}

func (a *fakeAPI) read(r *http.Request) (int, any) {
	objects, query := a.objects, r.URL.Query()
	if a.cache != nil && query.Get("resourceVersion") == "0" {
		objects = a.cache
	}
	if found, ok := objects[r.URL.Path]; ok {
		return http.StatusOK, found
	}
	if !slices.Contains([]string{"configmaps", "secrets", "nodes", "leases", "pods", "certificatesigningrequests"}, path.Base(r.URL.Path)) {
		return http.StatusNotFound, nil
	}
	prefix := strings.Replace(r.URL.Path, "/v1/pods", "/v1/namespaces/default/pods", 1) + "/"
	key, value, hasValue := strings.Cut(query.Get("labelSelector"), "=")
	var list kube.List[object]
	for at, o := range objects {
		if got, has := o.Metadata.Labels[key]; strings.HasPrefix(at, prefix) && (key == "" || has && (!hasValue || got == value)) {
			list.Items = append(list.Items, o)
		}
	}
	return http.StatusOK, list
}

func (a *fakeAPI) write(method, at string, body object) int {
	if pod, isEviction := strings.CutSuffix(at, "/eviction"); isEviction {
		delete(a.objects, pod)
		return http.StatusCreated
	}
	if method == http.MethodPost {
		if _, hasNamespace := a.objects[path.Dir(at)]; !hasNamespace && at != "/api/v1/namespaces" {
			return http.StatusNotFound
		}
		at += "/" + body.Metadata.Name
	}
	at = strings.TrimSuffix(at, "/approval")
	old, exists := a.objects[at]
	want := kube.Preconditions{ResourceVersion: body.Metadata.ResourceVersion}
	if body.Preconditions != nil {
		want = *body.Preconditions
	}
	switch {
	case !exists && method != http.MethodPost:
		return http.StatusNotFound
	case exists && method == http.MethodPost, want.UID != "" && want.UID != old.Metadata.UID,
		want.ResourceVersion != "" && want.ResourceVersion != old.Metadata.ResourceVersion:
		return http.StatusConflict
	case method == http.MethodDelete:
		delete(a.objects, at)
	case method == http.MethodPatch:
		a.store(at, patched(old, body))
	default:
		a.store(at, body)
	}
	return http.StatusOK
}

func patched(o, patch object) object {
	merge := func(old map[string]string, changed map[string]*string) map[string]string {
		all := map[string]string{}
		maps.Copy(all, old)
		for key, value := range changed {
			if delete(all, key); value != nil {
				all[key] = *value
			}
		}
		return all
	}
	changed := patch.nullable.Metadata
	o.Metadata.Labels, o.Metadata.Annotations = merge(o.Metadata.Labels, changed.Labels), merge(o.Metadata.Annotations, changed.Annotations)
	if patch.Spec != nil {
		o.Spec = patch.Spec
	}
	if patch.Status != nil {
		o.Status = patch.Status
	}
	return o
}

func (a *fakeAPI) store(at string, o object) {
	a.version++
	o.Metadata.Name, o.Metadata.ResourceVersion = path.Base(at), strconv.Itoa(a.version)
	if o.Metadata.UID == "" {
		o.Metadata.UID = "uid-" + o.Metadata.ResourceVersion
	}
	a.objects[at] = o
}

func (a *fakeAPI) put(at, text string) {
	var o object
	check(json.Unmarshal([]byte(text), &o))
	a.mu.Lock()
	defer a.mu.Unlock()
	a.store(at, o)
}

func (a *fakeAPI) has(at string) bool {
	_, exists := a.objects[at]
	return exists
}

// during returns the calls that act makes.
func (a *fakeAPI) during(act func()) []string {
	a.calls = nil
	act()
	return a.calls
}

func writesOf(calls []string) []string {
	return slices.DeleteFunc(slices.Clone(calls), func(call string) bool { return strings.HasPrefix(call, "GET ") })
}

// failing fails the calls that hold text.
func failing(text string, status int) func(string) int {
	return func(call string) int {
		if strings.Contains(call, text) {
			return status
		}
		return 0
	}
}
