package steps

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/imgctl/imgctl/firstboot/internal/host"
	"github.com/imgctl/imgctl/firstboot/internal/kube"
	"github.com/imgctl/imgctl/firstboot/internal/settings"
	"github.com/imgctl/imgctl/firstboot/internal/state"
	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/manifests"
)

// steadyFor outlasts the moments in which a program that keeps crashing answers.
const steadyFor = 15 * time.Second

// awaitHealth returns once all that the node runs has been healthy for a while.
func (n *Node) awaitHealth(ctx context.Context, change state.Change) error {
	since := time.Now()
	return n.awaitKubelet(ctx, change.Limit, func() string {
		if trouble := n.trouble(ctx, change); trouble != "" {
			since = time.Now()
			return trouble
		}
		// A Node stays Ready for most of a minute after its kubelet has died.
		lease, err := kube.Get[kube.Lease](ctx, n.api(), kube.LeasesPath+"/"+n.Store.Get().Name)
		if err != nil || time.Since(since) < steadyFor || !lease.Spec.RenewTime.After(since) {
			return "the node to stay healthy, and its kubelet to renew its Lease"
		}
		return ""
	})
}

func (n *Node) trouble(ctx context.Context, change state.Change) string {
	if failing := without(n.failingComponents(ctx), change.Excused...); len(failing) > 0 {
		return strings.Join(failing, " and ") + " to be healthy"
	}
	if !n.isWorker() {
		if err := n.api().Ready(ctx); err != nil {
			return "the API server: " + err.Error()
		}
		if !n.votes(ctx) {
			return "etcd to be part of a quorum"
		}
	}
	if change.Kind == nodeapi.ChangeSettings {
		if units := settings.FailedUnits(ctx, n.Root, n.System.Run); len(units) > 0 {
			return strings.Join(units, " and ") + " to stop failing"
		}
	}
	node, err := kube.Get[kube.Node](ctx, n.api(), n.nodePath())
	if err != nil {
		return "the API server: " + err.Error()
	}
	if reason := node.NotReady(n.bootID()); reason != "" {
		return "the node to be Ready: " + reason
	}
	return ""
}

func (n *Node) votes(ctx context.Context) bool {
	c := n.clients.Load()
	return c != nil && slices.Contains([]nodeapi.EtcdState{nodeapi.EtcdLeader, nodeapi.EtcdVoter}, c.etcd.Status(ctx).State)
}

// failingComponents names those of the controller manager and the scheduler that do not answer their probes.
func (n *Node) failingComponents(ctx context.Context) []string {
	urls := manifests.HealthURLs(n.Config)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(urls)), func(name string) bool { return n.Probe(ctx, urls[name]) == nil })
}

// lastWords returns the end of the log of what is most likely at fault, as the end of a sentence, or "".
func (n *Node) lastWords(ctx context.Context, excused []string) string {
	// A kubelet that keeps crashing is active for much of the time.
	unit, _ := n.System.Run(ctx, "systemctl", "show", "--property=NRestarts,ActiveState", "kubelet.service")
	if n.isWorker() || !slices.Equal(slices.Sorted(strings.FieldsSeq(string(unit))), []string{"ActiveState=active", "NRestarts=0"}) {
		return n.lastLogged(ctx, "kubelet.service")
	}
	suspects := without(n.failingComponents(ctx), excused...)
	if !n.votes(ctx) {
		suspects = []string{"etcd"}
	} else if n.api().Ready(ctx) != nil {
		suspects = []string{"kube-apiserver"}
	}
	if len(suspects) == 0 {
		return n.lastLogged(ctx, "kubelet.service")
	}
	return "; " + suspects[0] + " last logged: " + host.Excerpt(n.podLogEnd(suspects[0]))
}

func (n *Node) podLogEnd(pod string) string {
	const size = 4 << 10
	logs, _ := filepath.Glob(n.Root.Path("/var/log/pods/kube-system_" + pod + "-" + n.Store.Get().Name + "_*/" + pod + "/*.log")) // The pattern is well formed.
	var newest os.FileInfo
	var path string
	for _, log := range logs {
		if info, err := os.Stat(log); err == nil && info.Size() > 0 && (newest == nil || info.ModTime().After(newest.ModTime())) {
			newest, path = info, log
		}
	}
	file, err := os.Open(path)
	if err != nil {
		return "nothing"
	}
	defer file.Close()
	end := make([]byte, size)
	read, _ := file.ReadAt(end, max(0, newest.Size()-size))
	return string(end[:read])
}
