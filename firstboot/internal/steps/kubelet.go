package steps

import (
	"context"
	"crypto/tls"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/imgctl/imgctl/firstboot/internal/host"
	"github.com/imgctl/imgctl/firstboot/internal/kube"
)

const (
	kubeletDir        = "/var/lib/kubelet"
	kubeletConfigPath = kubeletDir + "/config.yaml"

	// kubelet.service starts only if one of these leads somewhere. The first lasts for one boot. The
	// second leads to etcd's data on a control plane, and to the kubelet's credential on a worker.
	foundingGate = "/run/imgctl/founding"
	formedGate   = "/var/lib/imgctl/formed"

	stopsAtOnce = 16
)

// kubeletFiles are those that kubeadm writes.
var kubeletFiles = []string{kubeletConfigPath, kubeletDir + "/instance-config.yaml", kubeletDir + "/kubeadm-flags.env"}

func (n *Node) startKubelet(ctx context.Context) error {
	if err := n.repairKubeletKeys(); err != nil {
		return err
	}
	if _, err := n.System.Run(ctx, "systemctl", "start", "kubelet.service"); err != nil {
		return err
	}
	return n.connect()
}

// stopKubelet also closes its gates, so that no boot starts it on half of its files.
func (n *Node) stopKubelet(ctx context.Context) error {
	n.clients.Store(nil)
	if err := n.Root.Remove(formedGate, foundingGate); err != nil {
		return err
	}
	n.System.Sync()
	_, err := n.System.Run(ctx, "systemctl", "stop", "kubelet.service")
	return err
}

func (n *Node) stopControlPlane(ctx context.Context) error {
	if err := n.stopKubelet(ctx); err != nil {
		return err
	}
	return n.stopPods(ctx, "kube-system", "tier=control-plane")
}

// stopPods stops this node's pods that have a label. The kubelet starts them again in place; deleted
// pods would need the scheduler, and might not get past a taint.
func (n *Node) stopPods(ctx context.Context, namespace, label string) error {
	crictl := func(args ...string) ([]byte, error) {
		return n.System.Run(ctx, "crictl", append([]string{"--timeout", "2m"}, args...)...)
	}
	out, err := crictl("pods", "--quiet", "--state", "ready", "--label", "io.kubernetes.pod.namespace="+namespace, "--label", label)
	if ids := strings.Fields(string(out)); err == nil && len(ids) > 0 {
		_, err = crictl(append([]string{"stopp"}, ids...)...)
	}
	return err
}

// stopContainers stops those that crictl's filters pick, or all.
func (n *Node) stopContainers(ctx context.Context, filters ...string) error {
	out, err := n.System.Run(ctx, "crictl", append([]string{"ps", "--quiet"}, filters...)...)
	if err != nil {
		return err
	}
	// One crictl would give each its time in turn.
	var stopping errgroup.Group
	stopping.SetLimit(stopsAtOnce)
	for id := range strings.FieldsSeq(string(out)) {
		stopping.Go(func() error {
			_, err := n.System.Run(ctx, "crictl", "--timeout", "2m", "stop", "--timeout", "10", id)
			return err
		})
	}
	return stopping.Wait()
}

// repairKubeletKeys removes the key pairs that a power cut left unreadable. The kubelet does not
// sync them and will not start with them; without them, it makes new ones.
func (n *Node) repairKubeletKeys() error {
	for _, pair := range [][2]string{
		{ownCertPath, ownKeyPath},
		{kube.KubeletCurrentPath, kube.KubeletCurrentPath},
		{servingCertPath, servingCertPath},
	} {
		cert, key := pair[0], pair[1]
		if !n.Root.Exists(cert) && !n.Root.Exists(key) {
			continue
		}
		// It would also keep a certificate of its own making after that has ended.
		if pair, err := tls.LoadX509KeyPair(n.Root.Path(cert), n.Root.Path(key)); err != nil || !pair.Leaf.NotAfter.IsZero() && time.Now().After(pair.Leaf.NotAfter) {
			n.Progress.Note("removing the damaged or ended " + cert)
			if err := n.Root.Remove(cert, key); err != nil {
				return err
			}
		}
	}
	return nil
}

// awaitKubelet waits for something that the kubelet brings about. The machine has no shell, so
// when that takes too long, the error carries the kubelet's own.
func (n *Node) awaitKubelet(ctx context.Context, limit time.Duration, waitingFor func() string) error {
	await := n.Progress.Await
	// Until then, a control plane waits only for its own etcd and API server.
	if !n.isWorker() && !n.Store.Get().IsDone(configured) {
		await = n.Progress.AwaitSoon
	}
	err := await(ctx, limit, func() (string, error) {
		if err := n.tend(ctx); err != nil {
			return "", err
		}
		return waitingFor(), nil
	})
	if err != nil {
		return fmt.Errorf("%w%s", err, n.lastLogged(ctx, "kubelet.service"))
	}
	return nil
}

var (
	loggedError = regexp.MustCompile(`^[EF]\d{4} |level=(error|fatal)|^containerd: |^Error|Failed`)
	// consequence matches what a kubelet logs all the time while the API or the pod network is down.
	consequence = regexp.MustCompile(`connection refused|NetworkPluginNotReady|not found"$`)
)

// lastLogged returns a unit's last errors, as the end of a sentence, or "".
func (n *Node) lastLogged(ctx context.Context, unit string) string {
	out, err := n.System.Run(ctx, "journalctl", "--boot", "--unit", unit, "--lines", "300", "--output", "cat", "--no-pager")
	if err != nil {
		return ""
	}
	lines := slices.DeleteFunc(strings.Split(string(out), "\n"), func(line string) bool {
		return !loggedError.MatchString(line) || consequence.MatchString(line)
	})
	if len(lines) == 0 {
		return ""
	}
	return "; " + unit + " last logged: " + host.Excerpt(strings.Join(lines, "\n"))
}
