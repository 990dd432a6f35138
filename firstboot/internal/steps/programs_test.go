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
	"path"
	"regexp"
	"strings"

	"github.com/imgctl/imgctl/firstboot/internal/kube"
	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/manifests"
)

func (m *machine) Run(_ context.Context, program string, args ...string) ([]byte, error) {
	m.moment()
	defer m.moment()
	command := program + " " + strings.Join(args, " ")
	m.commands = append(m.commands, command)
	switch {
	case command == "systemctl reboot":
		m.powerOff()
	case path.Base(program) == "kubeadm":
		return nil, m.kubeadm(strings.Join(args[2:len(args)-2], " "), args[len(args)-1])
	case program == "helm":
		if m.helmStatus != "" {
			return nil, errors.New("cannot reuse a name that is still in use")
		}
		m.helmStatus = "pending-install"
		m.moment()
		m.helmStatus = "deployed"
	case strings.Contains(command, "start kubelet"):
		return nil, m.startKubelet()
	case strings.Contains(command, "stop kubelet"):
		m.kubelet = false
	case strings.Contains(command, " pods "):
		// A pod's label stands in for its ID.
		return []byte(args[len(args)-1]), nil
	case strings.HasSuffix(command, "stopp tier=control-plane"):
		m.controlPlaneAt = ""
	case strings.HasSuffix(command, "stopp app.kubernetes.io/part-of=cilium"):
		m.ciliumAt = m.nodeIPs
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

const (
	kubeletFlags = kubeletDir + "/kubeadm-flags.env"
	// etcdState holds the --initial-cluster-state of etcd's static pod.
	etcdState = "/etcd-state"
)

// phaseFiles are those in which kubeadm puts the node's addresses. Here they hold nothing else.
var phaseFiles = map[string]string{
	"certs apiserver":   kube.PKIDir + "/apiserver.crt",
	"certs etcd-server": kube.PKIDir + "/etcd/server.crt",
	"certs etcd-peer":   kube.PKIDir + "/etcd/peer.crt",
	"kubeconfig all":    kubernetesDir + "/kubelet.conf",
	"etcd local":        staticPodsDir + "/etcd.yaml",
	"control-plane all": staticPodsDir + "/kube-apiserver.yaml",
	"kubelet-start":     kubeletFlags,
}

var nodeIPFlag = regexp.MustCompile(`name: node-ip\s+value: "?([^"\s]+)`)

func (m *machine) kubeadm(phase, config string) error {
	addrs := nodeIPFlag.FindStringSubmatch(m.read(config))[1]
	switch phase {
	case "certs all":
		var errs []error
		for _, dir := range []string{kube.PKIDir, kube.PKIDir + "/etcd"} {
			cert, key := m.keyPair(&x509.Certificate{IsCA: true, BasicConstraintsValid: true})
			errs = append(errs, m.produce(dir+"/ca.crt", cert), m.produce(dir+"/ca.key", key))
		}
		return errors.Join(errors.Join(errs...), m.kubeadm("certs apiserver", config), m.kubeadm("certs etcd-server", config), m.kubeadm("certs etcd-peer", config))
	case "etcd local":
		m.put(etcdState, "new")
		if patches, _ := m.root.ReadFiles(manifests.PatchesDir); strings.Contains(fmt.Sprintf("%s", patches), "initial-cluster-state=existing") {
			m.put(etcdState, "existing")
		}
	case "preflight":
		if m.root.Exists(kube.KubeletConfigPath) {
			return errors.New("kubelet.conf already exists")
		}
	case "control-plane apiserver":
		return m.kubeadm("control-plane all", config)
	case "control-plane controller-manager", "control-plane scheduler":
		if m.node.api().Ready(m.t.Context()) != nil {
			m.t.Errorf("%s ran before the API server was ready", phase)
		}
	case "control-plane all":
		if m.controlPlaneAt != "" && m.etcdRunsAs != "existing" {
			m.t.Error("the API server starts beside an etcd that has yet to restart")
		}
	case "kubelet-start":
		if err := m.produce(kubeletConfigPath, m.kubeletPatch()); err != nil {
			return err
		}
	case "upload-config all", "upload-config kubeadm":
		m.uploadedFor = addrs
	case "addon coredns":
		if m.coreDNS {
			return errors.New("start version not supported")
		}
		m.coreDNS = true
	}
	if path, ok := phaseFiles[phase]; ok {
		return m.produce(path, addrs)
	}
	return nil
}

// kubeletPatch returns the patch that holds the kubelet's whole config.
func (m *machine) kubeletPatch() string {
	patches, err := m.root.ReadFiles(manifests.PatchesDir)
	m.must(err)
	for name, data := range patches {
		if strings.HasPrefix(name, "kubeletconfiguration") {
			return string(data)
		}
	}
	return ""
}

func (m *machine) startKubelet() error {
	if m.kubelet || !m.root.Exists(foundingGate) && !m.root.Exists(formedGate) {
		return nil
	}
	addrs := m.read(kubeletFlags)
	if m.config.Role == nodeconfig.Worker {
		if addrs == "" || !strings.Contains(m.read(kube.KubeletConfigPath), "client-key-data") {
			m.t.Errorf("the kubelet started for %q with %q", addrs, m.read(kube.KubeletConfigPath))
		}
		m.kubelet = true
		return nil
	}
	for phase, path := range phaseFiles {
		// The other static pods come once etcd runs.
		if addrs == "" || m.read(path) != addrs && (phase != "control-plane all" || m.read(path) != "") {
			m.t.Errorf("the kubelet started for %q with %q in %s", addrs, m.read(path), path)
		}
	}
	if !m.root.Exists(etcdData + "/wal") {
		if !m.root.Exists(encryptionKeyPath) {
			m.t.Error("the API server first started without an encryption key")
		}
		m.site.etcdStartsEmpty(m.read(etcdState))
		m.cluster = cluster{peerURL: "https://" + hostPort(addrs, 2380), unapproved: m.unapproved}
	}
	cert, key := m.keyPair(&x509.Certificate{})
	err := errors.Join(m.produce(kubeletDir+"/pki/kubelet-client-current.pem", cert+key), m.produce(etcdData+"/wal", rand.Text()))
	if m.kubelet = err == nil; m.kubelet && m.controlPlaneAt == "" {
		m.controlPlaneAt, m.etcdRunsAs = addrs, m.read(etcdState)
	}
	return err
}

func (m *machine) newKey() *ecdsa.PrivateKey {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	m.must(err)
	return key
}

func (m *machine) keyPair(template *x509.Certificate) (cert, key string) {
	private := m.newKey()
	certDER, err := x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)
	m.must(err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(private)
	m.must(err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER})),
		string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}))
}
