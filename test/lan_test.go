//go:build e2e

package test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/vishvananda/netlink"

	"github.com/imgctl/imgctl/builder"
	"github.com/imgctl/imgctl/internal/vm"
)

// The test's namespace is the nodes' router, and the client outside their cluster.
const (
	router   = "192.0.2.1"
	routerV6 = "2001:db8::1"
	// lanMTU is less than the usual, as on many a cloud's private network.
	lanMTU = 1450
)

// lan is a cluster of VMs on a bridge. They are node1 at 192.0.2.21, and so on.
type lan struct {
	t        *testing.T
	ctx      context.Context
	dir      string
	image    built
	slowdown int
	machines []*machine
	kubectl  tool
}

func lanAddress(i int) string { return fmt.Sprint("192.0.2.", 21+i) }

// onLAN runs a test in a namespace of its own.
func onLAN(t *testing.T, profile string, test func(*lan)) {
	images := map[string]string{profileName: workDir, "flannel": flannelDir()}[profile]
	if !isolated() {
		imgctl(t, "build", "--profile", profile, "-o", images)
		qemu(t)
		runIsolated(t)
		return
	}
	raiseLoopback(t)
	bridge := &netlink.Bridge{LinkAttrs: netlink.LinkAttrs{Name: "lan", MTU: lanMTU}}
	must(t, errors.Join(netlink.LinkAdd(bridge), netlink.LinkSetUp(bridge)))
	for _, text := range []string{router + "/24", routerV6 + "/64"} {
		address, err := netlink.ParseAddr(text)
		must(t, err)
		must(t, netlink.AddrAdd(bridge, address))
	}
	l := &lan{t: t, dir: t.TempDir(), image: readBuilt(t, images)}
	imgctl(t, "init", "test", "--profile", profile, "-o", l.dir)
	test(l)
}

func (l *lan) write(name, text string) string {
	must(l.t, os.WriteFile(filepath.Join(l.dir, name), []byte(text), 0o600))
	return filepath.Join(l.dir, name)
}

// boot returns once a machine of each role is ready.
func (l *lan) boot(settings string, roles ...string) {
	t, mac := l.t, func(i int) string { return fmt.Sprintf("52:54:00:00:06:%02x", i) }
	text := "apiVersion: imgctl/v1\nkind: Cluster\nname: test\nprofile: " + l.image.Image.Profile + "\n" + settings + "nodes:\n"
	for i, role := range roles {
		text += fmt.Sprintf("  - {name: node%d, role: %s, interfaces: [{name: lan, mac: %q, mtu: %d, addresses: [%s/24, '2001:db8::%d/64'], gateway: [%s, %q]}]}\n",
			i+1, role, mac(i), lanMTU, lanAddress(i), 21+i, router, routerV6)
	}
	file, epoch := l.write("cluster.yaml", text), time.Now()
	l.slowdown = vm.ChooseAccel(vm.DefaultSlowdown * len(roles)).Slowdown
	var cancel context.CancelFunc
	l.ctx, cancel = context.WithTimeout(t.Context(), max(bootLimit, fleetLimit*time.Duration(l.slowdown)))
	t.Cleanup(cancel)
	for i := range roles {
		name := fmt.Sprint("node", i+1)
		tap := newTap(name)
		must(t, errors.Join(netlink.LinkAdd(tap), netlink.LinkSetMTU(tap, lanMTU),
			netlink.LinkSetMaster(tap, &netlink.Bridge{LinkAttrs: netlink.LinkAttrs{Name: "lan"}}), netlink.LinkSetUp(tap)))
		config, err := command(t, "ignition", "-f", file, "--node", name).Output()
		must(t, err)
		m := &machine{t: t, host: qemu(t), limit: fleetLimit * time.Duration(l.slowdown), config: vm.Config{
			Dir: t.TempDir(), Image: l.image.path(builder.DefaultFormat), Ignition: config, DebugShell: true,
			Tap: name, Links: []vm.Link{{MAC: mac(i)}}, Slowdown: l.slowdown, Epoch: epoch,
		}}
		m.boot()
		l.machines = append(l.machines, m)
	}
	t.Cleanup(func() { holdIfFailed(t, filepath.Join(l.dir, "hold")) })
	for i, m := range l.machines {
		m.await(fmt.Sprintf("node node%d is ready", i+1))
	}
	imgctl(t, "kubeconfig", "-f", file, "--address", lanAddress(0), "-o", l.kubeconfig())
	l.kubectl = tool{t, pinned(t, "kubernetes"), "kubectl", []string{"--kubeconfig=" + l.kubeconfig()}}
}

func (l *lan) kubeconfig() string { return filepath.Join(l.dir, "kubeconfig") }

func (l *lan) eventually(try func() error) {
	l.t.Helper()
	for err := try(); err != nil; err = try() {
		l.t.Log(err)
		select {
		case <-l.ctx.Done():
			l.t.Fatal("the cluster's time is up")
		case <-time.After(3 * time.Second * time.Duration(l.slowdown)):
		}
	}
}

// expose runs a web server behind a LoadBalancer Service, and returns the Service's addresses.
func (l *lan) expose(families int) (addresses []string) {
	l.eventually(func() error {
		_, err := l.kubectl.try(fmt.Appendf(nil, `{apiVersion: v1, kind: Pod, metadata: {name: web, labels: {app: web}}, spec: {tolerations: [{operator: Exists}],
  containers: [{name: web, image: %q, command: [httpd, -f, -p, "8080", -h, /etc]}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {type: LoadBalancer, ipFamilyPolicy: PreferDualStack, selector: {app: web}, ports: [{port: 80, targetPort: 8080}]}}`,
			l.image.Image.Containers["probe"].Reference()), "apply", "--validate=false", "--filename=-")
		return err
	})
	l.eventually(func() error {
		out, err := l.kubectl.try(nil, "get", "service/web", "-o", "jsonpath={.status.loadBalancer.ingress[*].ip}")
		if addresses = strings.Fields(string(out)); len(addresses) != families {
			return errors.Join(err, fmt.Errorf("the Service has the addresses %q", addresses))
		}
		return nil
	})
	return addresses
}

// wantAnswer asks expose's server from outside the cluster.
func (l *lan) wantAnswer(address string) {
	if strings.Contains(address, ":") {
		address = "[" + address + "]"
	}
	client := http.Client{Timeout: 30 * time.Second, Transport: &http.Transport{}}
	l.eventually(func() error {
		response, err := client.Get("http://" + address + "/hostname")
		if err != nil {
			return err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		wantText(l.t, string(body), "web")
		return err
	})
}
