package steps

import (
	"net/netip"
	"time"

	"github.com/imgctl/imgctl/firstboot/internal/etcd"
	"github.com/imgctl/imgctl/firstboot/internal/kube"
	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/manifests"
)

// clients reach Kubernetes. A worker has none for etcd.
type clients struct {
	// asKubelet has the kubelet's credential, as a worker's api does.
	api, asKubelet *kube.Client
	etcd           *etcd.Client
	made           time.Time
}

func (n *Node) connect() error {
	asKubelet, err := n.KubeletTransport(n.Root)
	if err != nil {
		return err
	}
	if n.isWorker() {
		api := kube.NewClient(manifests.APIAddress(n.Config), asKubelet)
		n.clients.Store(&clients{api: api, asKubelet: api, made: time.Now()})
		return nil
	}
	ca, err := kube.LoadCA(n.Root)
	if err != nil {
		return err
	}
	etcdCA, err := kube.LoadEtcdCA(n.Root)
	if err != nil {
		return err
	}
	toAPI, err := n.Transport(ca)
	if err != nil {
		return err
	}
	toEtcd, err := n.Transport(etcdCA)
	if err != nil {
		return err
	}
	own := n.Store.Get().Addresses[0]
	server := netip.AddrPortFrom(own, manifests.APIServerPort).String()
	n.clients.Store(&clients{
		api: kube.NewClient(server, toAPI), asKubelet: kube.NewClient(server, asKubelet),
		etcd: etcd.NewClient(own, toEtcd), made: time.Now(),
	})
	return nil
}

// api is for the steps that follow connect.
func (n *Node) api() *kube.Client { return n.clients.Load().api }

// API returns a client of this control plane's API server, once the node may act for the cluster.
// Until the founder has installed the pod network nobody joins it, as nobody else would install that.
func (n *Node) API() (*kube.Client, error) {
	c, known := n.clients.Load(), n.Store.Get()
	if c == nil || known.Removed || known.Restored || !known.IsDone(voter) || !known.IsDone(manifests.Network(n.Config).Name) {
		return nil, n.notReady()
	}
	return c.api, nil
}

// Etcd is API for this control plane's etcd.
func (n *Node) Etcd() (*etcd.Client, error) {
	c := n.clients.Load()
	if _, err := n.API(); err != nil || c == nil {
		return nil, n.notReady()
	}
	return c.etcd, nil
}

// CA returns the Kubernetes CA, once it is final and its certificates grant something.
func (n *Node) CA() (kube.CA, error) {
	switch known := n.Store.Get(); {
	case n.isWorker():
		return kube.CA{}, nodeapi.ErrWorker
	case known.Removed || !known.IsDone(configured):
		return kube.CA{}, n.notReady()
	}
	return kube.LoadCA(n.Root)
}

func (n *Node) notReady() error {
	if n.Store.Get().Removed {
		return nodeapi.Errorf(nodeapi.CodeNotReady, "this control plane was removed from its cluster; ask another")
	}
	return nodeapi.Errorf(nodeapi.CodeNotReady, "Kubernetes is not set up yet: the node is at %s; try again later", n.Progress.Status().Step)
}
