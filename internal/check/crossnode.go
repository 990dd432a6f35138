package check

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"net"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/imgctl/imgctl/internal/nodeapi"
)

// ringReach is how many nodes on either side of it a node fetches from. That is every other node
// in a cluster of up to five, and keeps the work linear in a large one.
const ringReach = 2

var (
	//go:embed source.sh
	sourceScript string
	//go:embed sink.sh
	sinkScript string
)

func sourceName(node int) string { return "source-" + strconv.Itoa(node) }
func sinkName(node int) string   { return "sink-" + strconv.Itoa(node) }

// neighbours is mutual, so large pages travel both ways between each pair.
func neighbours(node, nodes int) (near []int) {
	for other := range nodes {
		if ahead := (other - node + nodes) % nodes; ahead != 0 && min(ahead, nodes-ahead) <= ringReach {
			near = append(near, other)
		}
	}
	return near
}

// crossNode has a sink on each node fetch from the sources on its neighbours, by their pods' addresses.
func (r *run) crossNode(ctx context.Context) (string, error) {
	if len(r.nodes) == 1 {
		return "", skip("the cluster has one node")
	}
	ctx, cancel := context.WithTimeout(ctx, 2*r.options.Timeout/probeShare)
	defer cancel()
	sources, err := r.startSources(ctx)
	if err != nil {
		return "", err
	}
	var paths int
	for i := range r.nodes {
		var near []string
		for _, other := range neighbours(i, len(r.nodes)) {
			near = append(near, sources[other])
		}
		paths += len(near)
		if err := r.createOn(ctx, i, sinkName(i), sinkScript, corev1.EnvVar{Name: "SOURCES", Value: strings.Join(near, " ")}); err != nil {
			return "", err
		}
	}
	for i := range r.nodes {
		if err := r.eventually(ctx, func() error { return r.sinkIsServed(ctx, i, sources) }); err != nil {
			return "", err
		}
	}
	return fmt.Sprintf("pods on %d nodes send each other 256 KiB, over %d paths", len(r.nodes), paths), nil
}

func (r *run) createOn(ctx context.Context, node int, name, script string, env ...corev1.EnvVar) error {
	// During an upgrade, the nodes bake different images.
	pod := newPod(name, cmp.Or(r.nodes[node].Annotations[nodeapi.ProbeImageAnnotation], r.probeImage), script, env...)
	pod.Spec.NodeName = r.nodes[node].Name
	return r.create(ctx, r.path("/pods"), pod)
}

// startSources returns each node's source, as HOST:PORT.
func (r *run) startSources(ctx context.Context) ([]string, error) {
	for i := range r.nodes {
		if err := r.createOn(ctx, i, sourceName(i), sourceScript); err != nil {
			return nil, err
		}
	}
	sources := make([]string, len(r.nodes))
	for i, node := range r.nodes {
		err := r.eventually(ctx, func() error {
			pod, err := r.runningPod(ctx, sourceName(i))
			if err != nil {
				return fmt.Errorf("on %s, %w", node.Name, err)
			}
			if pod.Status.PodIP == "" {
				return fmt.Errorf("on %s, pod %s has no address", node.Name, sourceName(i))
			}
			sources[i] = net.JoinHostPort(pod.Status.PodIP, strconv.Itoa(openPort))
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return sources, nil
}

func (r *run) sinkIsServed(ctx context.Context, node int, sources []string) error {
	here := r.nodes[node].Name
	if _, err := r.runningPod(ctx, sinkName(node)); err != nil {
		return fmt.Errorf("on %s, %w", here, err)
	}
	latest, err := r.latestRound(ctx, sinkName(node))
	if err != nil {
		return err
	}
	for _, other := range neighbours(node, len(r.nodes)) {
		switch there := r.nodes[other].Name; latest[sources[other]] {
		case "ok":
		case "small":
			return fmt.Errorf("full-size packets from a pod on %s do not reach one on %s, though small ones do; check the MTU of the network between them", there, here)
		case "none":
			return fmt.Errorf("a pod on %s cannot reach one on %s at %s; check that the network between them passes the CNI's traffic", here, there, sources[other])
		default:
			return fmt.Errorf("on %s, pod %s has not finished a round", here, sinkName(node))
		}
	}
	return nil
}
