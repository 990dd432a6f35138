package steps

import (
	"context"
	"crypto/tls"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/imgctl/imgctl/firstboot/internal/host"
)

const (
	kubeletDir        = "/var/lib/kubelet"
	kubeletConfigPath = kubeletDir + "/config.yaml"
)

// repairKubeletKeys removes the key pairs that a power cut left unreadable. The kubelet does not
// sync them and will not start with them; without them, it makes new ones.
func (n *Node) repairKubeletKeys() error {
	const dir = kubeletDir + "/pki/"
	for _, pair := range [][2]string{
		{dir + "kubelet.crt", dir + "kubelet.key"},
		{dir + "kubelet-client-current.pem", dir + "kubelet-client-current.pem"},
		{servingCertPath, servingCertPath},
	} {
		cert, key := pair[0], pair[1]
		if !n.Root.Exists(cert) && !n.Root.Exists(key) {
			continue
		}
		if _, err := tls.LoadX509KeyPair(n.Root.Path(cert), n.Root.Path(key)); err != nil {
			n.Progress.Note("removing the damaged " + cert)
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
	err := n.Progress.Await(ctx, limit, func() (string, error) {
		if err := n.tend(ctx, busyTendEvery); err != nil {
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
