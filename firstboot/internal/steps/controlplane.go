package steps

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/imgctl/imgctl/firstboot/internal/kube"
	"github.com/imgctl/imgctl/firstboot/internal/sequence"
)

// formed is recorded once the API server has first been ready. From then on etcd's data is the cluster.
const formed = "formed"

const (
	etcdData     = "/var/lib/etcd/member"
	etcdSetAside = "/var/lib/etcd/unformed"

	// kubelet.service starts only if one of these leads somewhere.
	foundingGate = "/run/imgctl/founding"
	formedGate   = "/var/lib/imgctl/formed"

	apiServerLimit = 4 * time.Minute
)

// startControlPlane starts the kubelet, which starts the static pods, and waits for the API.
func (n *Node) startControlPlane(ctx context.Context) error {
	if n.api == nil {
		n.Progress.Detail("api-server")
	}
	if err := n.openGate(); err != nil {
		return err
	}
	if err := n.repairKubeletKeys(); err != nil {
		return err
	}
	if _, err := n.System.Run(ctx, "systemctl", "start", "kubelet.service"); err != nil {
		return err
	}
	if err := n.connect(); err != nil {
		return err
	}
	err := n.awaitKubelet(ctx, apiServerLimit, func() string {
		if err := n.api.Ready(ctx); err != nil {
			return "the API server: " + err.Error()
		}
		return ""
	})
	if err != nil || n.Store.Get().IsDone(formed) {
		return err
	}
	n.System.Sync()
	if err := n.Store.MarkDone(formed); err != nil {
		return err
	}
	return n.openGate()
}

func (n *Node) connect() error {
	ca, err := kube.LoadCA(n.Root)
	if err != nil {
		return err
	}
	transport, err := n.Transport(ca)
	if err != nil {
		return err
	}
	n.api, n.connectedAt = kube.NewClient(n.apiServer().String(), transport), time.Now()
	return nil
}

// openGate lets the kubelet start: for this boot only while founding, and for good once formed.
func (n *Node) openGate() error {
	if n.Store.Get().IsDone(formed) {
		if !n.Root.Exists(etcdData) {
			return sequence.Stuck(fmt.Errorf("etcd's data, %s, is gone, and starting without it would make an empty cluster; restore it, or %s", etcdData, startOver))
		}
		if err := n.Root.Symlink(etcdData, formedGate); err != nil {
			return err
		}
		return n.Root.Remove(foundingGate)
	}
	if n.Root.Exists(foundingGate) {
		return nil
	}
	// Nothing has run in this boot, so this data is from a start that was cut short. Nobody has been
	// let in to write to it, and etcd cannot resume from every point of its first start.
	if n.Root.Exists(etcdData) {
		n.Progress.Note("etcd's first start was cut short; moving its data to " + etcdSetAside)
		if err := n.Root.Remove(etcdSetAside); err != nil {
			return err
		}
		if err := os.Rename(n.Root.Path(etcdData), n.Root.Path(etcdSetAside)); err != nil {
			return err
		}
	}
	return n.Root.WriteFile(foundingGate, nil, 0o644)
}
