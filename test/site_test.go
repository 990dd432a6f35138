//go:build e2e

package test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"syscall"
	"testing"
	"time"

	"github.com/opencontainers/go-digest"
	"github.com/opencontainers/image-spec/specs-go"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
	"golang.org/x/crypto/bcrypt"

	"github.com/imgctl/imgctl/internal/nodeconfig"
)

// The site has a network namespace to itself, so its ports are fixed. Only the proxy knows the names.
const (
	proxyPort                     = 3128
	registryHost, registryAddress = "registry.test:5000", "127.0.0.1:5000"
	mirrorHost, mirrorAddress     = "mirror.test:5001", "127.0.0.1:5001"
	// passwordMark is the part of each password that no escaping changes.
	passwordMark = "Zq7Mark9x"
	// serverLimit only keeps a hung server from holding up the other tests.
	serverLimit = 2 * time.Minute
)

var (
	proxyLogin    = nodeconfig.Login{User: "ann@corp", Password: passwordMark + ` @:/#?%41+$(id)"'\` + "`é"}
	registryLogin = nodeconfig.Login{User: "robot$ci", Password: passwordMark + `"""\n ${HOME} #:%s'é`}
)

const squidConfig = `http_port 127.0.0.1:3128
auth_param basic program /usr/lib/squid/basic_ncsa_auth %[1]s/proxy-users
acl users proxy_auth REQUIRED
acl site dstdomain -n registry.test mirror.test
acl ports port 5000 5001
http_access allow site ports users
http_access deny all
hosts_file %[1]s/hosts
dns_nameservers 127.0.0.1
access_log stdio:%[1]s/access.log
cache_log /dev/null
pid_filename none
netdb_filename none
pinger_enable off
visible_hostname proxy.test
shutdown_lifetime 0 seconds
`

const registryConfig = `version: "0.1"
log: {level: error, accesslog: {disabled: true}}
storage: {inmemory: {}}
auth: {htpasswd: {realm: test, path: "%[1]s/registry-users"}}
http: {addr: "127.0.0.1:5000", relativeurls: true, tls: {certificate: "%[1]s/server.pem", key: "%[1]s/server.pem"}}
`

// site is Squid, the Distribution registry with basic logins, and a mirror of it that issues tokens.
type site struct {
	dir   string
	caPEM []byte
	trust *tls.Config
	// images maps each repository under library/ to its image's ID.
	images map[string]string
}

func startSite(t *testing.T) *site {
	raiseLoopback(t)
	s := &site{dir: t.TempDir(), images: map[string]string{}}
	serverPEM := s.makeCertificates(t)
	users := func(login nodeconfig.Login) string {
		hash, err := bcrypt.GenerateFromPassword([]byte(login.Password), bcrypt.MinCost)
		must(t, err)
		return login.User + ":" + string(hash) + "\n"
	}
	for name, text := range map[string]string{
		"squid.conf": fmt.Sprintf(squidConfig, s.dir), "proxy-users": users(proxyLogin), "hosts": "127.0.0.1 registry.test mirror.test\n",
		"registry.yaml": fmt.Sprintf(registryConfig, s.dir), "registry-users": users(registryLogin), "server.pem": string(serverPEM),
	} {
		must(t, os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o600))
	}
	serve(t, fmt.Sprint("127.0.0.1:", proxyPort), "/usr/sbin/squid", "-N", "-d0", "-n", fmt.Sprint("imgctl", os.Getpid()), "-f", s.dir+"/squid.conf")
	serve(t, registryAddress, "/usr/bin/docker-registry", "serve", s.dir+"/registry.yaml")
	s.startMirror(t, serverPEM)
	for _, name := range []string{"mirrored", "direct"} {
		s.push(t, name)
	}
	return s
}

// serve runs a server until the test ends, and returns once it listens.
func serve(t *testing.T, address, program string, args ...string) {
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = []string{}, t.Output(), t.Output()
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(syscall.SIGTERM) }, serverLimit
	if err := cmd.Start(); err != nil {
		t.Fatalf("%v: install Debian's squid and docker-registry", err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	awaitSite(t, program+" to listen", func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
}

func awaitSite(t *testing.T, what string, done func() bool) {
	t.Helper()
	for start := time.Now(); !done(); time.Sleep(100 * time.Millisecond) {
		if time.Since(start) > serverLimit {
			t.Fatal("gave up waiting for " + what)
		}
	}
}

// wantTunnels looks in the proxy's log for a tunnel of the proxy's user to each host.
func (s *site) wantTunnels(t *testing.T, hosts ...string) {
	var log []byte
	defer func() { t.Logf("the proxy's log:\n%s", log) }()
	for _, host := range hosts {
		tunnel := regexp.MustCompile(`TCP_TUNNEL\w*/200 \d+ CONNECT ` + regexp.QuoteMeta(host+" "+proxyLogin.User))
		awaitSite(t, "the proxy to log a tunnel to "+host, func() bool {
			log, _ = os.ReadFile(s.dir + "/access.log")
			return tunnel.Match(log)
		})
	}
}

// makeCertificates makes the private CA, and returns the servers' certificate and key.
func (s *site) makeCertificates(t *testing.T) []byte {
	caKey, caErr := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, errors.Join(caErr, err))
	from, to := time.Now().AddDate(0, 0, -1), time.Now().AddDate(1, 0, 0)
	ca := &x509.Certificate{Subject: pkix.Name{CommonName: "site"}, NotBefore: from, NotAfter: to, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign}
	server := &x509.Certificate{NotBefore: from, NotAfter: to, DNSNames: []string{"registry.test", "mirror.test"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	encode := func(kind string, der []byte, err error) []byte {
		must(t, err)
		return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})
	}
	der, err := x509.CreateCertificate(rand.Reader, ca, ca, caKey.Public(), caKey)
	s.caPEM = encode("CERTIFICATE", der, err)
	s.trust = &tls.Config{RootCAs: x509.NewCertPool()}
	s.trust.RootCAs.AppendCertsFromPEM(s.caPEM)
	der, err = x509.CreateCertificate(rand.Reader, server, ca, key.Public(), caKey)
	certificate := encode("CERTIFICATE", der, err)
	der, err = x509.MarshalPKCS8PrivateKey(key)
	return append(certificate, encode("PRIVATE KEY", der, err)...)
}

func (s *site) startMirror(t *testing.T, serverPEM []byte) {
	token := rand.Text()
	registry := &httputil.ReverseProxy{Transport: &http.Transport{TLSClientConfig: s.trust}, Rewrite: func(r *httputil.ProxyRequest) {
		r.Out.URL.Scheme, r.Out.URL.Host = "https", registryAddress
		r.Out.SetBasicAuth(registryLogin.User, registryLogin.Password)
	}}
	listener, err := net.Listen("tcp", mirrorAddress)
	must(t, err)
	certificate, err := tls.X509KeyPair(serverPEM, serverPEM)
	must(t, err)
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user, password, basic := r.BasicAuth()
		if !basic {
			user, password = r.PostFormValue("username"), r.PostFormValue("password")
		}
		switch {
		case r.URL.Path == "/token" && registryLogin == nodeconfig.Login{User: user, Password: password}:
			_, _ = fmt.Fprintf(w, `{"access_token":%q}`, token)
		case r.Header.Get("Authorization") == "Bearer "+token:
			registry.ServeHTTP(w, r)
		default:
			w.Header().Set("WWW-Authenticate", `Bearer realm="https://`+mirrorHost+`/token",service="mirror"`)
			w.WriteHeader(http.StatusUnauthorized)
		}
	})
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: handler}, TLS: &tls.Config{Certificates: []tls.Certificate{certificate}}}
	server.StartTLS()
	t.Cleanup(server.Close)
}

// push uploads library/NAME:1, an image of one file.
func (s *site) push(t *testing.T, name string) {
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: s.trust, DisableKeepAlives: true}}
	send := func(method, path, mediaType string, body []byte) (location string) {
		request, err := http.NewRequestWithContext(t.Context(), method, "https://"+registryAddress+path, bytes.NewReader(body))
		must(t, err)
		request.SetBasicAuth(registryLogin.User, registryLogin.Password)
		request.Header.Set("Content-Type", mediaType)
		response, err := client.Do(request)
		must(t, err)
		if err := response.Body.Close(); err != nil || response.StatusCode/100 != 2 {
			t.Fatalf("%s %s: %s, error %v", method, path, response.Status, err)
		}
		return response.Header.Get("Location")
	}
	repository := "/v2/library/" + name
	upload := func(mediaType string, blob []byte) oci.Descriptor {
		id := digest.FromBytes(blob)
		send(http.MethodPut, send(http.MethodPost, repository+"/blobs/uploads/", "", nil)+"&digest="+id.String(), "application/octet-stream", blob)
		return oci.Descriptor{MediaType: mediaType, Digest: id, Size: int64(len(blob))}
	}
	var plain, packed bytes.Buffer
	archive, packer := tar.NewWriter(&plain), gzip.NewWriter(&packed)
	must(t, errors.Join(archive.WriteHeader(&tar.Header{Name: name, Mode: 0o644}), archive.Close()))
	_, err := packer.Write(plain.Bytes())
	must(t, errors.Join(err, packer.Close()))
	config, err := json.Marshal(oci.Image{
		Platform: oci.Platform{OS: "linux", Architecture: "amd64"},
		RootFS:   oci.RootFS{Type: "layers", DiffIDs: []digest.Digest{digest.FromBytes(plain.Bytes())}},
	})
	must(t, err)
	manifest, err := json.Marshal(oci.Manifest{
		Versioned: specs.Versioned{SchemaVersion: 2}, MediaType: oci.MediaTypeImageManifest,
		Config: upload(oci.MediaTypeImageConfig, config), Layers: []oci.Descriptor{upload(oci.MediaTypeImageLayerGzip, packed.Bytes())},
	})
	must(t, err)
	send(http.MethodPut, repository+"/manifests/1", oci.MediaTypeImageManifest, manifest)
	s.images[name] = digest.FromBytes(config).String()
}
