// Package addons installs add-ons in a cluster, each once, and updates them on an order. The cluster holds
// the record of that, so a control plane that comes later, with an older config, brings nothing back.
package addons

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"

	"github.com/imgctl/imgctl/firstboot/internal/host"
	"github.com/imgctl/imgctl/firstboot/internal/kube"
	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/manifests"
)

// Installer acts for one control plane.
type Installer struct {
	API  *kube.Client
	Root host.Root
	// Node is the control plane's name.
	Node       string
	Kubeconfig string
	Run        func(ctx context.Context, program string, args ...string) ([]byte, error)
	// Await polls until check names nothing to wait for, or gives up.
	Await  func(ctx context.Context, check func() (waitingFor string)) error
	Detail func(string)
	// Digest tells whether an add-on has changed, and gives away none of its secrets.
	Digest func(manifests.Addon) string
	// Image is the root hash. An image may change a chart or a manifest that no generated file shows.
	Image string
}

// record is a ConfigMap.
type record struct {
	APIVersion string        `json:"apiVersion"`
	Kind       string        `json:"kind"`
	Metadata   kube.Metadata `json:"metadata"`
	Data       struct {
		Version     string `json:"version"`
		InstalledBy string `json:"installedBy"`
		// Managed turns false when the add-on is left to another tool, and never back.
		Managed string `json:"managed"`
		Digest  string `json:"digest,omitempty"`
		Image   string `json:"image,omitempty"`
		// Release is the namespace of its Helm release, if it has one. Objects has the path of each other object on a line.
		Release string `json:"release,omitempty"`
		Objects string `json:"objects,omitempty"`
	} `json:"data"`
}

const (
	recordsPath  = "/api/v1/namespaces/kube-system/configmaps"
	recordPrefix = "imgctl-addon-"
)

func recordName(addon string) string { return recordPrefix + addon }

func recordPath(addon string) string {
	return recordsPath + "/" + recordName(addon)
}

// load returns an empty record if there is none.
func (i Installer) load(ctx context.Context, addon string) (record, error) {
	found, err := kube.Get[record](ctx, i.API, recordPath(addon))
	if errors.Is(err, kube.ErrNotFound) {
		return found, nil
	}
	return found, err
}

func (i Installer) save(ctx context.Context, addon string, r record, managed bool) error {
	r.APIVersion, r.Kind, r.Metadata = "v1", "ConfigMap", kube.Metadata{Name: recordName(addon)}
	r.Data.Version, r.Data.InstalledBy, r.Data.Managed = nodeconfig.APIVersion, cmp.Or(r.Data.InstalledBy, i.Node), strconv.FormatBool(managed)
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return i.API.Apply(ctx, recordPath(addon), data)
}

// Install installs an add-on unless the cluster has had it. The caller sees to it that nobody else does.
func (i Installer) Install(ctx context.Context, addon manifests.Addon) error {
	if found, err := i.load(ctx, addon.Name); err != nil || found.Data.InstalledBy != "" {
		return err
	}
	r, err := i.put(ctx, addon, false)
	if err != nil {
		return err
	}
	if err := i.define(ctx, addon.Definitions); err != nil {
		return err
	}
	return i.save(ctx, addon.Name, r, true)
}

// define leaves the CRDs out of the record, so that no update changes or deletes them.
func (i Installer) define(ctx context.Context, files []string) error {
	for _, file := range files {
		data, err := i.Root.ReadFile(file)
		if err == nil {
			err = i.API.Create(ctx, "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", data)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("%s: %w", file, err)
		}
	}
	return nil
}

// put brings an add-on's objects into the cluster, and returns its record.
func (i Installer) put(ctx context.Context, addon manifests.Addon, upgrade bool) (r record, err error) {
	if addon.Chart != "" {
		if r.Data.Release, err = addon.Namespace, i.installChart(ctx, addon, upgrade); err != nil {
			return r, err
		}
	}
	objects, err := i.objects(ctx, addon)
	if err != nil {
		return r, err
	}
	paths, err := i.applyAll(ctx, objects)
	r.Data.Digest, r.Data.Image, r.Data.Objects = i.Digest(addon), i.Image, strings.Join(paths, "\n")
	return r, err
}

// InstallInTurn installs add-ons while no other control plane does.
func (i Installer) InstallInTurn(ctx context.Context, all []manifests.Addon) error {
	return i.inTurn(ctx, func(ctx context.Context) error {
		for _, addon := range all {
			named := i
			named.Detail = func(part string) { i.Detail(addon.Name + ": " + part) }
			if err := named.Install(ctx, addon); err != nil {
				return fmt.Errorf("%s: %w; to go on without the rest of it, run `kubectl -n kube-system create configmap %s --from-literal installedBy=nobody`",
					addon.Name, err, recordName(addon.Name))
			}
		}
		return nil
	})
}

// HandOver records that an installed add-on is another tool's from now on.
func (i Installer) HandOver(ctx context.Context, addon string) error {
	found, err := i.load(ctx, addon)
	if err != nil || found.Data.InstalledBy == "" {
		return err
	}
	return i.save(ctx, addon, found, false)
}
