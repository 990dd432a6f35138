package steps

import (
	"context"
	"errors"
	"io"
	"maps"

	"github.com/imgctl/imgctl/firstboot/internal/slots"
	"github.com/imgctl/imgctl/internal/disk/delta"
	"github.com/imgctl/imgctl/internal/imagemeta"
)

// disk stands in for the slots and the boot loader. An image's root hash is its version of Kubernetes.
type disk struct {
	Slots
	m             *machine
	running, idle string
	// chosen boots unless trial is set, which boots once.
	chosen, trial string
	// panics and unhealthy name an image whose kernel fails, and one whose kubelet does.
	panics, unhealthy string
	boots             map[string]int
}

func (m *machine) install(running, idle string) *disk {
	m.disk = &disk{m: m, running: running, idle: idle, chosen: running, boots: map[string]int{}}
	m.put(imagemeta.LayersDir+"/sha256/00/00.erofs", "")
	m.put(slots.IdleDir+imagemeta.PatchesDir+"/etcd.yaml", "{}")
	return m.disk
}

func (d *disk) imageOf(version string) imagemeta.Image {
	image := d.m.image
	image.Versions, image.Containers = map[string]string{"kubernetes": version, "etcd": "v3.6.0"}, maps.Clone(image.Containers)
	for _, pod := range staticPods {
		image.Containers[pod] = imagemeta.Container{Repository: "imgctl.invalid/" + pod, Tag: version}
	}
	return image
}

// start is the boot loader's part of a boot.
func (d *disk) start() {
	next := d.chosen
	if d.trial != "" {
		if d.boots[d.trial]++; d.trial != d.panics {
			next = d.trial
		}
		d.trial = ""
	}
	if next != d.running {
		d.running, d.idle = next, d.running
	}
	d.m.image = d.imageOf(next)
	d.m.put(slots.IdleDir+imagemeta.PatchesDir+"/etcd.yaml", "{}")
}

func (d *disk) write(chosen, trial string) error {
	d.m.moment()
	defer d.m.moment()
	d.chosen, d.trial = chosen, trial
	return nil
}

func (d *disk) Running() string               { return d.running }
func (d *disk) Size() int64                   { return 4 << 30 }
func (d *disk) Attach(context.Context) error  { return nil }
func (d *disk) Arm(context.Context) error     { return d.write(d.running, d.idle) }
func (d *disk) Confirm(context.Context) error { return d.write(d.running, "") }
func (d *disk) Disarm(context.Context) error  { return d.write(d.running, "") }
func (d *disk) Abandon(context.Context) error { return d.write(d.idle, "") }

func (d *disk) Idle() (string, imagemeta.Image, bool) { return d.idle, d.imageOf(d.idle), d.idle != "" }

func (d *disk) Inventory(context.Context) (none delta.Inventory, _ error) { return none, nil }

func (d *disk) Stage(_ context.Context, stream io.Reader, accept func(delta.Description) error) error {
	version, err := io.ReadAll(stream)
	if err := errors.Join(err, accept(delta.Description{Image: d.imageOf(string(version))})); err != nil {
		return err
	}
	d.idle = string(version)
	return nil
}
