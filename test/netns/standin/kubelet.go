//go:build e2e

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/imgctl/imgctl/test/netns/internal/kubeapi"
)

// kubelet does for its Node what the real one does, with the files that kubeadm gave it.
type kubelet struct {
	api    kubeapi.Client
	flags  []string
	name   string
	config struct {
		StaticPodPath      string
		MaxPods            int
		ServerTLSBootstrap bool
	}
	// uid is set once the Node is registered. One that is deleted later is not made again.
	uid string
}

func runKubelet(ctx context.Context, runtime *podRuntime, log io.Writer) error {
	var k kubelet
	environment, flagsErr := os.ReadFile("/var/lib/kubelet/kubeadm-flags.env")
	_, flags, _ := strings.Cut(string(environment), "=")
	k.flags = strings.Fields(strings.Trim(flags, "\"\n"))
	hostname, err := os.Hostname()
	k.name = cmp.Or(flagValue(k.flags, "--hostname-override"), hostname)
	if err := errors.Join(err, flagsErr, kubeapi.ReadYAML("/var/lib/kubelet/config.yaml", &k.config)); err != nil {
		return err
	}
	if k.api, err = kubeapi.Load("/etc/kubernetes/kubelet.conf"); err != nil {
		return err
	}
	// kubeadm's preflight wants this port free.
	port, err := net.Listen("tcp", ":10250")
	if err != nil {
		return err
	}
	defer port.Close()

	var loops sync.WaitGroup
	every := func(pause time.Duration, work func(context.Context) error) {
		loops.Go(func() {
			for next := time.Duration(0); sleep(ctx, next); {
				next = pause
				if err := work(ctx); err != nil {
					next = time.Second
					fmt.Fprintln(log, time.Now().Format("E0102 15:04:05"), err)
				}
			}
		})
	}
	every(500*time.Millisecond, func(context.Context) error {
		runtime.follow(k.config.StaticPodPath, k.name, log)
		return nil
	})
	every(10*time.Second, k.report)
	if k.config.ServerTLSBootstrap {
		every(time.Hour, k.fetchServingCertificate)
	}
	loops.Wait()
	return nil
}

func (k *kubelet) report(ctx context.Context) error {
	if k.uid == "" {
		if err := k.register(ctx); err != nil {
			return err
		}
	}
	return errors.Join(k.renewLease(ctx), k.reportReady(ctx))
}

func (k *kubelet) register(ctx context.Context) error {
	node := kubeapi.Node{Metadata: kubeapi.Metadata{Name: k.name, Labels: map[string]string{"kubernetes.io/hostname": k.name}}}
	for _, label := range k.list("--node-labels") {
		key, value, _ := strings.Cut(label, "=")
		node.Metadata.Labels[key] = value
	}
	for _, taint := range k.list("--register-with-taints") {
		pair, effect, _ := strings.Cut(taint, ":")
		key, value, _ := strings.Cut(pair, "=")
		node.Spec.Taints = append(node.Spec.Taints, kubeapi.Taint{Key: key, Value: value, Effect: effect})
	}
	node, err := kubeapi.Send(ctx, k.api, http.MethodPost, kubeapi.NodesPath, node)
	if errors.Is(err, kubeapi.ErrConflict) {
		node, err = kubeapi.Get[kubeapi.Node](ctx, k.api, kubeapi.NodesPath+"/"+k.name)
	}
	k.uid = node.Metadata.UID
	return err
}

func (k *kubelet) list(flag string) []string {
	return strings.FieldsFunc(flagValue(k.flags, flag), func(r rune) bool { return r == ',' })
}

func (k *kubelet) renewLease(ctx context.Context) error {
	lease := kubeapi.Lease{Metadata: kubeapi.Metadata{Name: k.name, Owners: []kubeapi.Owner{{APIVersion: "v1", Kind: "Node", Name: k.name, UID: k.uid}}}}
	lease.Spec.Holder, lease.Spec.Seconds, lease.Spec.RenewTime = k.name, 40, time.Now().UTC().Format("2006-01-02T15:04:05.000000Z")
	_, err := kubeapi.Send(ctx, k.api, http.MethodPatch, kubeapi.LeasesPath+"/"+k.name, lease)
	if errors.Is(err, kubeapi.ErrNotFound) {
		_, err = kubeapi.Send(ctx, k.api, http.MethodPost, kubeapi.LeasesPath, lease)
	}
	return err
}

func (k *kubelet) reportReady(ctx context.Context) error {
	bootID, bootErr := os.ReadFile(bootIDPath)
	image, imageErr := readImage()
	var node kubeapi.Node
	node.Status.NodeInfo.BootID, node.Status.NodeInfo.KubeletVersion = strings.TrimSpace(string(bootID)), image.Versions["kubernetes"]
	node.Status.Capacity = map[string]string{"pods": strconv.Itoa(cmp.Or(k.config.MaxPods, 110))}
	node.Status.Conditions = []kubeapi.Condition{{Type: "Ready", Status: "True", Heartbeat: time.Now().UTC().Format(time.RFC3339)}}
	for _, address := range k.list("--node-ip") {
		node.Status.Addresses = append(node.Status.Addresses, kubeapi.Address{Type: "InternalIP", Address: address})
	}
	_, err := kubeapi.Send(ctx, k.api, http.MethodPatch, kubeapi.NodesPath+"/"+k.name+"/status", node)
	return errors.Join(bootErr, imageErr, err)
}
