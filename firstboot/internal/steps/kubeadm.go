package steps

import (
	"cmp"
	"context"
	"net/netip"
	"os"
	"slices"
	"strings"

	"github.com/imgctl/imgctl/manifests"
)

const (
	kubernetesDir = "/etc/kubernetes"
	staticPodsDir = kubernetesDir + "/manifests"
	adminConfig   = kubernetesDir + "/admin.conf"
)

// phase is a phase of `kubeadm init` on a control plane, and of `kubeadm join` on a worker.
type phase struct {
	command string
	// name is that of its record. It defaults to the first word of command.
	name string
	// writes is removed first: kubeadm would keep, or choke on, what a power cut left of it.
	writes []string
	before func(context.Context) error
}

func (n *Node) prepareKubeadm(ctx context.Context) error {
	if err := n.writeInputs(ctx); err != nil {
		return err
	}
	// The image does this for IPv4. kubeadm insists on it.
	if !slices.ContainsFunc(n.Store.Get().Addresses, netip.Addr.Is6) {
		return nil
	}
	return os.WriteFile(n.Root.Path("/proc/sys/net/ipv6/conf/all/forwarding"), []byte("1\n"), 0o644)
}

// runPhases runs the phases that are not yet recorded.
func (n *Node) runPhases(ctx context.Context, phases []phase) error {
	for _, p := range phases {
		name := cmp.Or(p.name, strings.Fields(p.command)[0])
		err := n.once("kubeadm/"+name, func() error {
			n.Progress.Detail(name)
			return n.runPhase(ctx, p)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (n *Node) runPhase(ctx context.Context, p phase) error {
	if p.before != nil {
		if err := p.before(ctx); err != nil {
			return err
		}
	}
	if err := n.Root.Remove(p.writes...); err != nil {
		return err
	}
	verb, config := "init", manifests.KubeadmConfigPath
	switch {
	case n.isWorker():
		verb, config = "join", manifests.JoinConfigPath
	case strings.HasPrefix(p.command, "upload-config"):
		config = manifests.UploadConfigPath
	}
	program := "kubeadm"
	if root := n.podRoot(); root != "" {
		program = root + "/usr/bin/kubeadm"
	}
	_, err := n.System.Run(ctx, program, slices.Concat([]string{verb, "phase"}, strings.Fields(p.command), []string{"--config", config})...)
	return err
}
