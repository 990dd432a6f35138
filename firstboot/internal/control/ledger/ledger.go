// Package ledger keeps in Kubernetes what control planes must agree on: which machine holds which
// name, which machines were removed, the Record, and the newest role credentials. Every write
// names the version that it was based on, so of two control planes that race, one fails.
package ledger

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"

	"github.com/imgctl/imgctl/firstboot/internal/kube"
)

// Namespace holds the ledger. No kubelet may write there, or read what none of its pods mounts.
const Namespace = "imgctl-system"

const (
	namespacesPath = "/api/v1/namespaces"
	configMapsPath = namespacesPath + "/" + Namespace + "/configmaps"
	// dataKey holds an entry, as JSON.
	dataKey = "json"
)

// Ledger reads and writes through one API server.
type Ledger struct {
	api    *kube.Client
	cached bool
}

// New returns a ledger whose reads are as fresh as etcd.
func New(api *kube.Client) Ledger { return Ledger{api: api} }

// Cached returns a ledger whose reads cost etcd nothing, and may be late.
func (l Ledger) Cached() Ledger { return Ledger{api: l.api, cached: true} }

// Prepare makes the namespace.
func (l Ledger) Prepare(ctx context.Context) error {
	err := kube.Create(ctx, l.api, namespacesPath, kube.Object{Metadata: kube.Metadata{Name: Namespace}})
	if errors.Is(err, kube.ErrConflict) {
		return nil
	}
	return err
}

type configMap struct {
	Metadata kube.Metadata     `json:"metadata"`
	Data     map[string]string `json:"data"`
}

func decode[T any](object configMap) (entry T, err error) {
	if err := json.Unmarshal([]byte(object.Data[dataKey]), &entry); err != nil {
		return entry, fmt.Errorf("the ConfigMap %s/%s is damaged: %w; restore or delete it", Namespace, object.Metadata.Name, err)
	}
	return entry, nil
}

func (l Ledger) objectPath(collection, name string) string {
	path := collection + "/" + url.PathEscape(name)
	if l.cached {
		path += "?" + kube.FromCache
	}
	return path
}

// read returns an entry and its version, which is empty if there is none.
func read[T any](ctx context.Context, l Ledger, name string) (entry T, version string, err error) {
	object, err := kube.Get[configMap](ctx, l.api, l.objectPath(configMapsPath, name))
	if errors.Is(err, kube.ErrNotFound) {
		return entry, "", nil
	}
	if err != nil {
		return entry, "", err
	}
	entry, err = decode[T](object)
	return entry, object.Metadata.ResourceVersion, err
}

func (l Ledger) each(ctx context.Context, selector string, visit func(configMap)) error {
	path := configMapsPath + "?" + url.Values{"labelSelector": {selector}}.Encode()
	if l.cached {
		path += "&" + kube.FromCache
	}
	return kube.Each(ctx, l.api, path, visit)
}

func write[T any](ctx context.Context, l Ledger, metadata kube.Metadata, entry T) error {
	data, err := json.Marshal(entry)
	if err != nil {
		return err
	}
	return put(ctx, l, configMapsPath, metadata, configMap{Metadata: metadata, Data: map[string]string{dataKey: string(data)}})
}

// put creates an object, or replaces the version that its metadata names.
func put[T any](ctx context.Context, l Ledger, collection string, metadata kube.Metadata, object T) error {
	if metadata.ResourceVersion == "" {
		return kube.Create(ctx, l.api, collection, object)
	}
	return kube.Replace(ctx, l.api, collection+"/"+url.PathEscape(metadata.Name), object)
}
