package steps

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/imgctl/imgctl/firstboot/internal/host"
	"github.com/imgctl/imgctl/firstboot/internal/kube"
	"github.com/imgctl/imgctl/firstboot/internal/member"
	"github.com/imgctl/imgctl/firstboot/internal/platform"
	"github.com/imgctl/imgctl/firstboot/internal/sequence"
	"github.com/imgctl/imgctl/firstboot/internal/state"
	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/internal/nodeconfig"
)

var errPowerCut = errors.New("power cut")

// machine stands in for the kernel, the programs and the API server. Like the real ones, its
// programs do not sync, and they fail on files that a power cut has emptied.
type machine struct {
	t      *testing.T
	root   host.Root
	config nodeconfig.Config
	image  imagemeta.Image

	links     func() []host.Link
	ports     []host.Port
	secrets   nodeconfig.Secrets
	hostname  func() string
	dns       map[string][]netip.Addr
	notBefore time.Time
	platform  func() (platform.Instance, string)
	// editNode does to the Node what a cloud's controller would.
	editNode func(string) string

	// cutIn counts down the moments at which the power could fail.
	cutIn    int
	unsynced []string

	// routes is the last that the node has added.
	routes string

	boots    int
	kubelet  bool
	imported bool
	// The addresses that the running control plane and Cilium started with.
	controlPlaneAt, ciliumAt string
	etcdRunsAs               string
	cluster
	site *site
	// disk is nil for a machine without slots.
	disk     *disk
	powerOff context.CancelFunc
	// requests are those for a serving certificate that firstbootd has made.
	requests map[string]kube.SigningRequest
	// whenReady runs each time the node is ready. The machine stays on if it returns true.
	whenReady func() bool

	commands, console []string
	clockSetTo        time.Time
	node              *Node
}

func newMachine(t *testing.T) *machine {
	m := &machine{
		t: t, root: host.Root(quickDir(t)), cutIn: -1,
		links:     func() []host.Link { return []host.Link{link("192.0.2.21/24")} },
		ports:     []host.Port{{Names: []string{"eno1"}, MAC: link("192.0.2.21/24").MAC}},
		editNode:  func(node string) string { return node },
		whenReady: func() bool { return false },
		hostname:  func() string { return "cp1" },
		image:     imagemeta.Image{Containers: map[string]imagemeta.Container{}},
		config: nodeconfig.Config{
			Cluster: "lab", Role: nodeconfig.ControlPlane, NodeName: nodeconfig.NameFromHostname,
			ControlPlane: nodeconfig.ControlPlaneSettings{NodeAccess: nodeconfig.AccessLocal},
			CNI:          nodeconfig.CNI{Provider: nodeconfig.ProviderCilium, KubeProxyReplacement: true},
			Network:      nodeconfig.Network{PodCIDRs: prefixes("10.244.0.0/16"), ServiceCIDRs: prefixes("10.96.0.0/12"), DNSDomain: "cluster.local"},
		},
	}
	m.site, m.requests = newSite(m), map[string]kube.SigningRequest{}
	for name := range strings.FieldsSeq("kube-apiserver kube-controller-manager kube-scheduler etcd coredns cilium cilium-operator probe") {
		m.image.Containers[name] = imagemeta.Container{Repository: "imgctl.invalid/" + name, Tag: "v1"}
	}
	m.must(os.CopyFS(m.root.Path("/usr/share/imgctl"), os.DirFS("../../../images/root/usr/share/imgctl")))
	m.put("/proc/sys/net/ipv6/conf/all/forwarding", "0\n")
	return m
}

// quickDir prefers memory, since these tests sync files many thousand times.
func quickDir(t *testing.T) string {
	dir, err := os.MkdirTemp("/dev/shm", "imgctl-test") //nolint:usetesting // t.TempDir cannot choose the file system
	if err != nil {
		return t.TempDir()
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

func prefixes(texts string) []netip.Prefix {
	var all []netip.Prefix
	for text := range strings.FieldsSeq(texts) {
		all = append(all, netip.MustParsePrefix(text))
	}
	return all
}

// lease gives the machine one link, with these addresses.
func (m *machine) lease(addresses string) {
	m.links = func() []host.Link { return []host.Link{link(addresses)} }
}

func link(addresses string) host.Link {
	return host.Link{Index: 2, Name: "eno1", MAC: net.HardwareAddr{0x52, 0x54, 0, 0, 0, 0x21}, Addresses: prefixes(addresses)}
}

func (m *machine) must(err error) {
	m.t.Helper()
	if err != nil {
		m.t.Fatal(err)
	}
}

func (m *machine) put(path, content string) {
	m.must(os.MkdirAll(filepath.Dir(m.root.Path(path)), 0o755))
	m.must(os.WriteFile(m.root.Path(path), []byte(content), 0o644))
}

func (m *machine) read(path string) string {
	data, _ := m.root.ReadFile(path)
	return string(data)
}

// boot powers the machine on and runs the steps, for an hour of simulated time at most.
func (m *machine) boot() (err error) {
	for _, path := range m.unsynced {
		if m.root.Exists(path) {
			m.put(path, "")
		}
	}
	m.must(m.root.Remove("/run/imgctl"))
	if m.boots++; m.disk != nil {
		m.disk.start()
	}
	m.unsynced, m.commands, m.console, m.kubelet = nil, nil, nil, false
	m.controlPlaneAt, m.ciliumAt = "", ""
	m.put(bootIDPath, fmt.Sprintln(m.boots))
	m.put(containerdSocket, "")

	store, err := state.Open(m.root)
	m.must(err)
	self, err := member.Open(member.Options{Root: m.root, Store: store, Config: m.config, Credential: m.site.issue(1), Resolve: m.Resolve})
	if err != nil {
		return err
	}
	self.Dial = m.site.dial
	m.node = &Node{
		Member: self, Platform: m.platform, Control: ownControl{m}, GuardMetadata: func(nodeconfig.Config) error { return nil },
		Route: func(to netip.Prefix, link host.Link, _ netip.Addr) error {
			m.routes = to.String() + " dev " + link.Name
			return nil
		},
		KubeletTransport: func(host.Root) (http.RoundTripper, error) { return kubeletsWay{m}, nil },
		Root:             m.root, System: m, Store: store, Config: m.config, Secrets: m.secrets, Image: m.image, NotBefore: m.notBefore,
		Progress:  sequence.New(store, func(line string) { m.console = append(m.console, line) }),
		Transport: func(kube.CA) (http.RoundTripper, error) { return m, nil },
		Probe:     func(context.Context, string) error { return nil },
	}
	if m.disk != nil {
		m.node.Slots = m.disk
	}
	defer func() {
		cause := recover()
		if failure, _ := cause.(error); errors.Is(failure, errPowerCut) {
			err = errPowerCut
		} else if cause != nil {
			panic(cause)
		}
	}()
	ctx, cancel := context.WithTimeout(m.t.Context(), time.Hour)
	defer cancel()
	m.powerOff = cancel
	// systemd starts the kubelet of a formed cluster, whatever firstbootd does.
	_ = m.startKubelet()
	m.node.Run(ctx, func() {
		if !m.whenReady() {
			cancel()
		}
	})
	if m.status().Ready {
		return nil
	}
	return ctx.Err()
}

// status is not a moment at which the power could fail.
func (m *machine) status() nodeapi.Status {
	defer func(cutIn int) { m.cutIn = cutIn }(m.cutIn)
	m.cutIn = -1
	return m.node.Status(m.t.Context())
}

func (m *machine) mustBoot() {
	m.t.Helper()
	if err := m.boot(); err != nil {
		m.t.Fatalf("the node did not get ready: %v\n%s", err, strings.Join(m.console, "\n"))
	}
}

func (m *machine) said(text string) bool {
	return strings.Contains(strings.Join(m.console, "\n"), text)
}
func (m *machine) ran(text string) bool {
	return strings.Contains(strings.Join(m.commands, "\n"), text)
}

func (m *machine) moment() {
	if m.cutIn--; m.cutIn == -1 {
		panic(errPowerCut)
	}
}

func (m *machine) Links() ([]host.Link, error)   { m.moment(); return m.links(), nil }
func (m *machine) Ports() ([]host.Port, error)   { return m.ports, nil }
func (m *machine) Capacity() (int, int64, error) { return 8, 32 << 30, nil }
func (m *machine) Hostname() (string, error)     { return m.hostname(), nil }
func (m *machine) SetHostname(string) error      { m.moment(); return nil }
func (m *machine) SetClock(t time.Time) error    { m.clockSetTo = t; return nil }
func (m *machine) Sync()                         { m.moment(); m.unsynced = nil; m.moment() }

func (m *machine) Resolve(_ context.Context, name string) ([]netip.Addr, error) {
	if addrs, ok := m.dns[name]; ok {
		return addrs, nil
	}
	return nil, errors.New("no such host")
}
