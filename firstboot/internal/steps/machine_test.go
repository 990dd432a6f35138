package steps

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/imgctl/imgctl/firstboot/internal/host"
	"github.com/imgctl/imgctl/firstboot/internal/kube"
	"github.com/imgctl/imgctl/firstboot/internal/sequence"
	"github.com/imgctl/imgctl/firstboot/internal/state"
	"github.com/imgctl/imgctl/internal/imagemeta"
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
	hostname  func() string
	dns       map[string][]netip.Addr
	notBefore time.Time

	// cutIn counts down the moments at which the power could fail.
	cutIn    int
	unsynced []string

	boots      int
	kubelet    bool
	imported   bool
	coreDNS    bool
	helmStatus string

	commands, console []string
	clockSetTo        time.Time
	node              *Node
}

func newMachine(t *testing.T) *machine {
	m := &machine{
		t: t, root: host.Root(t.TempDir()), cutIn: -1,
		links:    func() []host.Link { return []host.Link{link("192.0.2.21/24")} },
		hostname: func() string { return "cp1" },
		image:    imagemeta.Image{Containers: map[string]imagemeta.Container{}},
		config: nodeconfig.Config{
			Cluster: "lab", Role: nodeconfig.ControlPlane, NodeName: nodeconfig.NameFromHostname,
			ControlPlane: nodeconfig.ControlPlaneSettings{NodeAccess: nodeconfig.AccessLocal},
			CNI:          nodeconfig.CNI{Provider: nodeconfig.ProviderCilium, KubeProxyReplacement: true},
			Network:      nodeconfig.Network{ServiceCIDRs: []netip.Prefix{netip.MustParsePrefix("10.96.0.0/12")}},
		},
	}
	for name := range strings.FieldsSeq("kube-apiserver kube-controller-manager kube-scheduler etcd coredns cilium cilium-operator probe") {
		m.image.Containers[name] = imagemeta.Container{Repository: "imgctl.invalid/" + name, Tag: "v1"}
	}
	m.put(imagemeta.KubeletBasePath, "cgroupDriver: systemd")
	return m
}

func link(prefix string) host.Link {
	return host.Link{Index: 2, Name: "eno1", MAC: net.HardwareAddr{0x52, 0x54, 0, 0, 0, 0x21}, Addresses: []netip.Prefix{netip.MustParsePrefix(prefix)}}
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
	m.must(m.root.Remove(foundingGate))
	m.boots++
	m.unsynced, m.commands, m.console, m.kubelet = nil, nil, nil, false
	m.put(bootIDPath, fmt.Sprintln(m.boots))
	m.put(containerdSocket, "")

	store, err := state.Open(m.root)
	m.must(err)
	m.node = &Node{
		Root: m.root, System: m, Store: store, Config: m.config, Image: m.image, NotBefore: m.notBefore,
		Progress:  sequence.New(store, func(line string) { m.console = append(m.console, line) }),
		Transport: func(kube.CA) (http.RoundTripper, error) { return m, nil },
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
	return m.node.Progress.Run(ctx, m.node.Steps())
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

func (m *machine) Links() ([]host.Link, error) { m.moment(); return m.links(), nil }
func (m *machine) Hostname() (string, error)   { return m.hostname(), nil }
func (m *machine) SetHostname(string) error    { m.moment(); return nil }
func (m *machine) SetClock(t time.Time) error  { m.clockSetTo = t; return nil }
func (m *machine) Sync()                       { m.moment(); m.unsynced = nil; m.moment() }

func (m *machine) Resolve(_ context.Context, name string) ([]netip.Addr, error) {
	if addrs, ok := m.dns[name]; ok {
		return addrs, nil
	}
	return nil, errors.New("no such host")
}

func (m *machine) Run(_ context.Context, program string, args ...string) ([]byte, error) {
	m.moment()
	defer m.moment()
	command := program + " " + strings.Join(args, " ")
	m.commands = append(m.commands, command)
	switch {
	case program == "kubeadm":
		return nil, m.kubeadm(args[2])
	case program == "helm":
		if m.helmStatus != "" {
			return nil, errors.New("cannot reuse a name that is still in use")
		}
		m.helmStatus = "pending-install"
		m.moment()
		m.helmStatus = "deployed"
	case strings.Contains(command, "start kubelet"):
		return nil, m.startKubelet()
	case strings.Contains(command, "images import"):
		m.imported = true
	case strings.Contains(command, "images list") && m.imported:
		var names []byte
		for _, container := range m.image.Containers {
			names = fmt.Appendln(names, container.Reference())
		}
		return names, nil
	}
	return nil, nil
}

// produce writes a file unless it is there, as kubeadm and the kubelet do.
func (m *machine) produce(path, content string) error {
	if !m.root.Exists(path) {
		m.put(path, content)
		m.unsynced = append(m.unsynced, path)
		m.moment()
	}
	if m.read(path) == "" {
		return errors.New(path + " is empty")
	}
	return nil
}

var phaseFiles = map[string]string{
	"kubeconfig":    kubernetesDir + "/kubelet.conf",
	"etcd":          staticPodsDir + "/etcd.yaml",
	"control-plane": staticPodsDir + "/kube-apiserver.yaml",
	"kubelet-start": kubeletDir + "/config.yaml",
}

func (m *machine) kubeadm(phase string) error {
	switch phase {
	case "certs":
		cert, key := m.keyPair()
		return errors.Join(m.produce(kube.PKIDir+"/ca.crt", cert), m.produce(kube.PKIDir+"/ca.key", key))
	case "addon":
		if m.coreDNS {
			return errors.New("start version not supported")
		}
		m.coreDNS = true
	}
	if path, ok := phaseFiles[phase]; ok {
		return m.produce(path, "content")
	}
	return nil
}

func (m *machine) startKubelet() error {
	if m.kubelet || !m.root.Exists(foundingGate) && !m.root.Exists(formedGate) {
		return nil
	}
	for _, path := range phaseFiles {
		if m.read(path) == "" {
			return errors.New(path + " is empty")
		}
	}
	cert, key := m.keyPair()
	err := errors.Join(m.produce(kubeletDir+"/pki/kubelet-client-current.pem", cert+key), m.produce(etcdData+"/wal", rand.Text()))
	m.kubelet = err == nil
	return err
}

func (m *machine) keyPair() (cert, key string) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	m.must(err)
	template := &x509.Certificate{IsCA: true, BasicConstraintsValid: true}
	certDER, err := x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)
	m.must(err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(private)
	m.must(err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER})),
		string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}))
}

func (m *machine) RoundTrip(r *http.Request) (*http.Response, error) {
	m.moment()
	defer m.moment()
	if !m.kubelet {
		return nil, errors.New("connection refused")
	}
	body := "{}"
	switch call := r.Method + " " + filepath.Base(r.URL.Path); {
	case call == "GET secrets" && m.helmStatus != "":
		body = fmt.Sprintf(`{"items": [{"metadata": {"labels": {"status": %q}}}]}`, m.helmStatus)
	case call == "DELETE secrets":
		m.helmStatus = ""
	case call == "DELETE coredns":
		m.coreDNS = false
	case strings.Contains(r.URL.Path, "/nodes/") && m.helmStatus == "deployed" && m.coreDNS:
		body = fmt.Sprintf(`{"status": {"nodeInfo": {"bootID": "%d"}, "conditions": [{"type": "Ready", "status": "True"}]}}`, m.boots)
	}
	answer := httptest.NewRecorder()
	_, _ = answer.WriteString(body)
	return answer.Result(), nil
}
