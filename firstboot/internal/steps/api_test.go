package steps

import (
	"cmp"
	"context"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/imgctl/imgctl/firstboot/internal/facts"
	"github.com/imgctl/imgctl/firstboot/internal/kube"
	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/internal/nodeconfig"
)

// cluster is what the machine's etcd holds.
type cluster struct {
	coreDNS     bool
	helmStatus  string
	peerURL     string
	uploadedFor string
	nodeIPs     string
	// otherControlPlane is one that somebody joined by hand.
	otherControlPlane bool
	// unapproved leaves the kubelet's request for a serving certificate pending.
	unapproved bool
}

func hostPort(addrs string, port int) string {
	first, _, _ := strings.Cut(addrs, ",")
	return net.JoinHostPort(first, strconv.Itoa(port))
}

func (m *machine) RoundTrip(r *http.Request) (*http.Response, error) {
	m.moment()
	defer m.moment()
	_, held := facts.LinkOf(m.links(), netip.MustParseAddr(r.URL.Hostname()))
	serving := held && hostPort(m.controlPlaneAt, 0) == hostPort(r.URL.Hostname(), 0) &&
		(r.URL.Port() == "2379" || m.root.Exists(staticPodsDir+"/kube-apiserver.yaml"))
	if !m.kubelet || !serving && !m.node.isWorker() {
		return nil, errors.New("connection refused")
	}
	if m.node.isWorker() {
		m.serve()
	}
	// Cilium is up before the kubelet's report.
	m.ciliumAt = cmp.Or(m.ciliumAt, m.nodeIPs)
	answer := httptest.NewRecorder()
	_, _ = answer.WriteString(cmp.Or(m.answer(r), "{}"))
	return answer.Result(), nil
}

func (m *machine) answer(r *http.Request) string {
	switch call := r.Method + " " + path.Base(r.URL.Path); {
	case call == "GET secrets" && m.helmStatus != "":
		return fmt.Sprintf(`{"items": [{"metadata": {"labels": {"status": %q}}}]}`, m.helmStatus)
	case call == "DELETE secrets":
		m.helmStatus = ""
	case call == "DELETE coredns":
		m.coreDNS = false
	case call == "GET nodes" && m.otherControlPlane:
		return `{"items": [{}]}`
	case call == "POST list":
		return fmt.Sprintf(`{"members": [{"ID": "7", "peerURLs": [%q]}]}`, m.peerURL)
	case call == "POST update":
		var member struct{ PeerURLs []string }
		m.must(json.NewDecoder(r.Body).Decode(&member))
		m.peerURL = member.PeerURLs[0]
	case call == "POST status":
		return `{"header": {"member_id": "7"}, "leader": "7"}`
	case strings.HasPrefix(r.URL.Path, kube.LeasesPath) && (m.disk == nil || m.disk.running != m.disk.unhealthy):
		return fmt.Sprintf(`{"spec": {"renewTime": %q}}`, time.Now().Format(time.RFC3339Nano))
	case strings.Contains(r.URL.Path, "/nodes/"):
		return m.editNode(m.nodeObject())
	}
	return ""
}

// nodeObject is always one report behind the kubelet's flags.
func (m *machine) nodeObject() string {
	addresses := strings.ReplaceAll(m.nodeIPs, ",", `"}, {"address": "`)
	m.nodeIPs = m.read(kubeletFlags)
	ready := "False"
	if m.helmStatus == "deployed" && m.coreDNS || !m.node.isFounder() {
		ready = "True"
	}
	return fmt.Sprintf(`{"status": {"addresses": [{"address": "%s"}], "nodeInfo": {"bootID": "%d"}, "conditions": [{"type": "Ready", "status": %q}]}}`,
		addresses, m.boots, ready)
}

func (m *machine) askedIPs() []net.IP {
	var ips []net.IP
	for text := range strings.SplitSeq(m.nodeIPs, ",") {
		ips = append(ips, net.ParseIP(text))
	}
	return ips
}

// serve stands in for the approval of the kubelet's request, and its signing.
func (m *machine) serve() {
	if m.nodeIPs == "" || m.unapproved || m.read(servingCertPath+".for") == fmt.Sprint(m.askedIPs()) {
		return
	}
	cert, key := m.keyPair(&x509.Certificate{IPAddresses: m.askedIPs(), NotAfter: time.Now().AddDate(1, 0, 0)})
	m.put(servingCertPath, cert+key)
	m.put(servingCertPath+".for", fmt.Sprint(m.askedIPs()))
	m.unsynced = append(m.unsynced, servingCertPath, servingCertPath+".for")
}

// ownControl stands in for what a control plane does for its cluster.
type ownControl struct{ *machine }

func (c ownControl) Register(_ context.Context, request nodeapi.JoinRequest) error {
	c.moment()
	c.site.claim(request, nodeconfig.ControlPlane)
	return nil
}

func (c ownControl) Sync(ctx context.Context, _ nodeapi.Caller, request nodeapi.SyncRequest) (nodeapi.Sync, error) {
	if _, err := c.node.API(); err != nil {
		return nodeapi.Sync{}, err
	}
	return c.site.Sync(ctx, request)
}

func (ownControl) TakeTurn(context.Context, string) error     { return nil }
func (ownControl) Resume(context.Context, *kube.Client) error { return nil }

func (c ownControl) Tend(context.Context) error {
	c.moment()
	c.serve()
	return nil
}
