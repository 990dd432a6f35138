package check

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/imgctl/imgctl/internal/nodeapi"
)

const cleanUpTimeout = time.Minute

func (r *run) path(resource string) string { return "/api/v1/namespaces/" + r.namespace + resource }

func (r *run) startPods(ctx context.Context) (string, error) {
	if r.probeImage == "" {
		return "", errors.New("no node has the annotation " + nodeapi.ProbeImageAnnotation + ", which names the image to run; the nodes must boot an imgctl image")
	}
	r.namespace = "imgctl-check-" + strings.ToLower(rand.Text()[:8])
	if err := r.create(ctx, "/api/v1/namespaces", newNamespace(r.namespace)); err != nil {
		return "", err
	}
	if err := r.createService(ctx); err != nil {
		return "", err
	}
	pods := []*corev1.Pod{newPod(serverName, r.probeImage, serverScript), newClientPod(r.probeImage, r.service)}
	for _, pod := range pods {
		if err := r.create(ctx, r.path("/pods"), pod); err != nil {
			return "", err
		}
	}
	return "a server and a client run in " + r.namespace, r.eventually(ctx, func() error {
		for _, pod := range pods {
			if _, err := r.runningPod(ctx, pod.Name); err != nil {
				return err
			}
		}
		return nil
	})
}

func (r *run) createService(ctx context.Context) error {
	if err := r.create(ctx, r.path("/services"), newService()); err != nil {
		return err
	}
	return r.eventually(ctx, func() error {
		service, err := get[corev1.Service](ctx, r.api, r.path("/services/"+serverName))
		for _, port := range service.Spec.Ports {
			if port.Port == openPort {
				r.service = serviceAddress{clusterIP: service.Spec.ClusterIP, nodePort: port.NodePort}
			}
		}
		return err
	})
}

func (r *run) runningPod(ctx context.Context, name string) (corev1.Pod, error) {
	pod, err := get[corev1.Pod](ctx, r.api, r.path("/pods/"+name))
	if err != nil {
		return pod, err
	}
	reason := "no event says why"
	for _, container := range pod.Status.ContainerStatuses {
		if container.Ready {
			return pod, nil
		}
		if end := cmp.Or(container.State.Terminated, container.LastTerminationState.Terminated); end != nil {
			return pod, fmt.Errorf("pod %s exited with %d: %s", name, end.ExitCode, strings.TrimSpace(end.Message))
		}
		if container.State.Waiting != nil {
			reason = container.State.Waiting.Reason
		}
	}
	return pod, fmt.Errorf("pod %s has not started: %s", name, cmp.Or(r.lastWarning(ctx, name), reason))
}

// lastWarning finds what only events tell, such as why a pod got no network or no node.
func (r *run) lastWarning(ctx context.Context, pod string) string {
	events, err := get[corev1.EventList](ctx, r.api, r.path("/events?fieldSelector=type%3DWarning%2CinvolvedObject.name%3D"+pod))
	if err != nil || len(events.Items) == 0 {
		return ""
	}
	// Events are listed by name, which ends in the time.
	return events.Items[len(events.Items)-1].Message
}

// cleanUp asks for the namespace to go, and leaves the rest to the cluster.
func (r *run) cleanUp(ctx context.Context) error {
	if r.namespace == "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, cleanUpTimeout)
	defer cancel()
	r.current = "clean-up"
	if err := r.remove(ctx, r.path("")); err != nil {
		return fmt.Errorf("delete the test namespace: %w; run `kubectl delete namespace %s`", err, r.namespace)
	}
	return nil
}
