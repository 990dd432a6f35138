package steps

import (
	"cmp"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"encoding/pem"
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
)

// cluster is what the machine's etcd holds.
type cluster struct {
	coreDNS     bool
	helmStatus  string
	peerURL     string
	uploadedFor string
	nodeIPs     string
	nodeMarks   kube.Object
	// otherControlPlane is one that somebody joined by hand.
	otherControlPlane bool
	// alsoAsks is an address that the kubelet wants in its certificate besides the Node's.
	alsoAsks net.IP
	calls    int
}

func hostPort(addrs string, port int) string {
	first, _, _ := strings.Cut(addrs, ",")
	return net.JoinHostPort(first, strconv.Itoa(port))
}

func (m *machine) RoundTrip(r *http.Request) (*http.Response, error) {
	m.moment()
	defer m.moment()
	_, held := facts.LinkOf(m.links(), netip.MustParseAddr(r.URL.Hostname()))
	if !m.kubelet || !held || hostPort(m.controlPlaneAt, 0) != hostPort(r.URL.Hostname(), 0) {
		return nil, errors.New("connection refused")
	}
	m.calls++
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
	case call == "GET certificatesigningrequests" && m.nodeIPs != "" && m.read(servingCertPath+".for") != fmt.Sprint(m.askedIPs()):
		return m.servingRequest()
	case call == "PATCH approval":
		cert, key := m.keyPair(&x509.Certificate{IPAddresses: m.askedIPs(), NotAfter: time.Now().AddDate(1, 0, 0)})
		m.put(servingCertPath, cert+key)
		m.put(servingCertPath+".for", fmt.Sprint(m.askedIPs()))
		m.unsynced = append(m.unsynced, servingCertPath, servingCertPath+".for")
	case strings.HasPrefix(call, "PATCH") && strings.Contains(r.URL.Path, "/nodes/"):
		m.must(json.NewDecoder(r.Body).Decode(&m.nodeMarks))
	case strings.Contains(r.URL.Path, "/nodes/"):
		return m.nodeObject()
	}
	return ""
}

// nodeObject is always one report behind the kubelet's flags.
func (m *machine) nodeObject() string {
	addresses := strings.ReplaceAll(m.nodeIPs, ",", `"}, {"address": "`)
	m.nodeIPs = m.read(kubeletFlags)
	ready := "False"
	if m.helmStatus == "deployed" && m.coreDNS {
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
	if m.alsoAsks != nil {
		ips = append(ips, m.alsoAsks)
	}
	return ips
}

func (m *machine) servingRequest() string {
	name := strings.TrimSpace(m.read("/etc/hostname"))
	der, err := x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{
		Subject:  pkix.Name{CommonName: "system:node:" + name, Organization: []string{"system:nodes"}},
		DNSNames: []string{name}, IPAddresses: m.askedIPs(),
	}, m.newKey())
	m.must(err)
	request := kube.SigningRequest{Metadata: kube.Metadata{Name: "csr-1"}}
	request.Spec.Request = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: der})
	request.Spec.SignerName, request.Spec.Usages = "kubernetes.io/kubelet-serving", []string{"digital signature", "server auth"}
	request.Spec.Username, request.Spec.Groups = "system:node:"+name, []string{"system:nodes"}
	data, err := json.Marshal(kube.List[kube.SigningRequest]{Items: []kube.SigningRequest{request}})
	m.must(err)
	return string(data)
}
