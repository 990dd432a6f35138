package steps

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net/netip"
	"strings"
	"time"

	"github.com/imgctl/imgctl/firstboot/internal/control"
	"github.com/imgctl/imgctl/firstboot/internal/kube"
	"github.com/imgctl/imgctl/firstboot/internal/member"
	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/internal/pki"
)

const otherHost = "192.0.2.20"

// site stands in for the cluster's records and, once established, for another control plane.
type site struct {
	m  *machine
	ca pki.CA

	established bool
	keys        map[string][]byte
	record      nodeapi.Record
	claimed     nodeapi.JoinRequest
	credential  *nodeapi.KeyPair
	catchUp     nodeapi.CatchUp
	// refusal is the answer to every call but Ask, and joinRefusal to Join.
	refusal, joinRefusal error

	// seat is the machine's place in etcd: "", "learner" or "voter". votingData is what it voted with.
	seat, votingData string
	// readded counts the times that a voter's place was given up for a new one.
	readded int
}

func newSite(m *machine) *site {
	ca, err := pki.NewCA("lab")
	m.must(err)
	return &site{m: m, ca: ca}
}

// establish puts a cluster at otherHost, and gives the machine a config that joins it.
func (s *site) establish(role nodeconfig.Role) {
	s.established, s.keys = true, map[string][]byte{}
	s.m.config.Role, s.m.config.ControlPlane.Peers = role, []string{otherHost}
	if role == nodeconfig.ControlPlane {
		s.m.config.ControlPlane.Peers = []string{otherHost, "192.0.2.21"}
	}
	s.record = nodeapi.Record{Serial: 1, Generation: 1, Oldest: 1, ControlPlanes: []netip.Addr{netip.MustParseAddr(otherHost)}}
	cert, key := s.m.keyPair(&x509.Certificate{IsCA: true, BasicConstraintsValid: true})
	for _, path := range control.SharedKeyPaths {
		if s.keys[path] = []byte(key); strings.HasSuffix(path, ".crt") {
			s.keys[path] = []byte(cert)
		}
	}
	s.keys[encryptionKeyPath] = []byte(strings.Repeat("k", 32))
}

func (s *site) issue(generation int) pki.Credential {
	credential, err := s.ca.Issue(pki.Role(s.m.config.Role), generation)
	s.m.must(err)
	return credential
}

func (s *site) claim(request nodeapi.JoinRequest, role nodeconfig.Role) {
	s.claimed = request
	s.record.Serial++
	if role == nodeconfig.ControlPlane {
		if s.record.ControlPlanes = request.Addresses[:1:1]; s.established {
			s.record.ControlPlanes = append(s.record.ControlPlanes, netip.MustParseAddr(otherHost))
		}
	}
}

func (s *site) etcdStartsEmpty(state string) {
	if s.established && (state != "existing" || s.seat != "learner") {
		s.m.t.Errorf("etcd started without data as %q, with the seat %q", state, s.seat)
	}
}

func (s *site) dial(host string) member.Peer {
	if s.established && host == otherHost {
		return s
	}
	return nobody{err: fmt.Errorf("node %s: %w", host, nodeapi.ErrUnreachable)}
}

func (s *site) Ask(_ context.Context, q nodeapi.Question) (nodeapi.Answer, string, error) {
	return nodeapi.Answer{Nonce: q.Nonce, Role: string(nodeconfig.ControlPlane), ClusterID: "first"}, "other", nil
}

func (s *site) Join(_ context.Context, request nodeapi.JoinRequest) (nodeapi.Admission, error) {
	s.m.moment()
	defer s.m.moment()
	if err := cmp.Or(s.refusal, s.joinRefusal); err != nil {
		return nodeapi.Admission{}, err
	}
	s.claim(request, s.m.config.Role)
	ca := string(s.keys[kube.PKIDir+"/ca.crt"])
	return nodeapi.Admission{ClusterID: "first", Founder: "other", Record: s.record, CA: ca, Kubelet: s.sign(request.CSR), Keys: s.keys}, nil
}

func (s *site) sign(csr string) string {
	block, _ := pem.Decode([]byte(csr))
	if block == nil {
		return ""
	}
	request, err := x509.ParseCertificateRequest(block.Bytes)
	s.m.must(err)
	template := &x509.Certificate{NotAfter: time.Now().AddDate(1, 0, 0)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, request.PublicKey, s.m.newKey())
	s.m.must(err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
}

func (s *site) Etcd(_ context.Context, request nodeapi.EtcdRequest) (nodeapi.EtcdSeat, error) {
	s.m.moment()
	defer s.m.moment()
	data := s.m.read(etcdData + "/wal")
	switch {
	case s.refusal != nil:
		return nodeapi.EtcdSeat{}, s.refusal
	case request.Running:
		s.seat, s.votingData = "voter", data
	case !s.m.node.hasEtcdData():
		if s.seat == "voter" {
			s.readded++
		}
		s.seat = "learner"
	}
	members := map[string]string{"other": "https://" + otherHost + ":2380", request.Name: "https://192.0.2.21:2380"}
	return nodeapi.EtcdSeat{Members: members, Voter: s.seat == "voter"}, nil
}

func (s *site) Sync(context.Context, nodeapi.SyncRequest) (nodeapi.Sync, error) {
	if s.refusal == nil && s.claimed.Name == "" {
		return nodeapi.Sync{}, &nodeapi.Error{Code: nodeapi.CodeUnknownMachine, Message: "who?"}
	}
	return nodeapi.Sync{Record: s.record, Credential: s.credential}, s.refusal
}

func (s *site) CatchUp(context.Context, nodeapi.CatchUpRequest) (nodeapi.CatchUp, error) {
	return s.catchUp, s.refusal
}

func (s *site) RunningImage(_ context.Context, _ func(io.Writer) error, read func(io.Reader) error) error {
	return read(strings.NewReader(s.catchUp.Image.RootHash))
}

type nobody struct {
	member.Peer
	err error
}

func (n nobody) CatchUp(context.Context, nodeapi.CatchUpRequest) (c nodeapi.CatchUp, _ error) {
	return c, n.err
}

func (n nobody) Ask(context.Context, nodeapi.Question) (a nodeapi.Answer, _ string, _ error) {
	return a, "", n.err
}

func (n nobody) Join(context.Context, nodeapi.JoinRequest) (a nodeapi.Admission, _ error) {
	return a, n.err
}

func (n nobody) Etcd(context.Context, nodeapi.EtcdRequest) (s nodeapi.EtcdSeat, _ error) {
	return s, n.err
}

func (n nobody) Sync(context.Context, nodeapi.SyncRequest) (s nodeapi.Sync, _ error) { return s, n.err }
