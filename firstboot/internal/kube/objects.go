package kube

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"github.com/imgctl/imgctl/firstboot/internal/host"
)

// Object is any object, read for its metadata.
type Object struct {
	Metadata Metadata `json:"metadata"`
}

// Metadata is an object's metadata.
type Metadata struct {
	Name string `json:"name,omitempty"`
	// ResourceVersion makes a patch fail if the object has changed since it was read.
	ResourceVersion string            `json:"resourceVersion,omitempty"`
	Labels          map[string]string `json:"labels,omitempty"`
	Annotations     map[string]string `json:"annotations,omitempty"`
}

// List is a list of objects.
type List[T any] struct {
	Items []T `json:"items"`
}

// Node is a Node.
type Node struct {
	Status struct {
		Addresses  []struct{ Address string }               `json:"addresses"`
		Conditions []struct{ Type, Status, Message string } `json:"conditions"`
		NodeInfo   struct {
			BootID string `json:"bootID"`
		} `json:"nodeInfo"`
	} `json:"status"`
}

// NotReady says why the node is not ready in the given boot, or returns "". After a reboot, the
// Node still shows what the kubelet said before it.
func (n Node) NotReady(bootID string) string {
	if n.Status.NodeInfo.BootID == bootID {
		for _, condition := range n.Status.Conditions {
			if condition.Type != "Ready" {
				continue
			}
			if condition.Status == "True" {
				return ""
			}
			return cmp.Or(condition.Message, "the kubelet gives no reason")
		}
	}
	return "the kubelet has not reported since this boot"
}

// Shows reports whether the node lists all of addrs.
func (n Node) Shows(addrs []netip.Addr) bool {
	for _, addr := range addrs {
		if !slices.Contains(n.Status.Addresses, struct{ Address string }{addr.String()}) {
			return false
		}
	}
	return true
}

// Pod is a Pod.
type Pod struct {
	Metadata Metadata `json:"metadata"`
	Status   struct {
		Init       []containerStatus `json:"initContainerStatuses"`
		Containers []containerStatus `json:"containerStatuses"`
	} `json:"status"`
}

type containerStatus struct {
	Name      string
	Ready     bool
	State     containerState
	LastState containerState
}

type containerState struct {
	Waiting    *struct{ Reason, Message string }
	Terminated *struct {
		ExitCode int
		Message  string
	}
}

// Trouble says what holds the pod back, or returns "" if it is ready.
func (p Pod) Trouble() string {
	containers := slices.Concat(p.Status.Init, p.Status.Containers)
	if len(containers) == 0 {
		return p.Metadata.Name + " has not started"
	}
	for _, c := range containers {
		if c.Ready {
			continue
		}
		where := p.Metadata.Name + "/" + c.Name
		if end := cmp.Or(c.State.Terminated, c.LastState.Terminated); end != nil && end.ExitCode != 0 {
			return fmt.Sprintf("%s exited with %d: %s", where, end.ExitCode, host.Excerpt(end.Message))
		}
		if waiting := c.State.Waiting; waiting != nil && waiting.Message != "" {
			return fmt.Sprintf("%s is in %s: %s", where, waiting.Reason, host.Excerpt(waiting.Message))
		}
		return where + " is starting"
	}
	return ""
}
