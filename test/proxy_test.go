//go:build e2e

package test

import (
	"crypto/ed25519"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/imgctl/imgctl/internal/disk"
	"github.com/imgctl/imgctl/internal/localcluster"
	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/manifests"
)

const proxiedCluster = `apiVersion: imgctl/v1
kind: Cluster
name: test
profile: cilium-kpr
proxy: {http: %[1]q, https: %[1]q, noProxy: [.corp.example.com], credentialsFile: proxy-login}
trustedCAs: [ca.pem]
registries:
  docker.io: {mirrors: ["https://%[2]s"]}
  %[2]q: {credentialsFile: registry-login}
  %[3]q: {credentialsFile: registry-login}
sshKeys: [%[4]q]
state: {size: 6GiB}
`

// proxiedMachine returns a machine whose cluster file names the site's servers, and core's SSH key.
func proxiedMachine(t *testing.T, image string, s *site) (*machine, ssh.Signer) {
	_, private, err := ed25519.GenerateKey(nil)
	must(t, err)
	key, err := ssh.NewSignerFromKey(private)
	must(t, err)
	m := newMachine(t, image)
	// The network namespace cuts the guest off, and its gateway leads to the site's loopback.
	m.config.Offline, m.config.Forward = false, []int{22}
	proxy := fmt.Sprintf("http://%s:%d", m.config.Gateway(), proxyPort)
	for name, text := range map[string]string{
		"cluster.yaml":   fmt.Sprintf(proxiedCluster, proxy, mirrorHost, registryHost, strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key.PublicKey())))),
		"ca.pem":         string(s.caPEM),
		"proxy-login":    proxyLogin.User + ":" + proxyLogin.Password + "\n",
		"registry-login": registryLogin.User + ":" + registryLogin.Password + "\n",
	} {
		must(t, os.WriteFile(filepath.Join(filepath.Dir(m.cluster), name), []byte(text), 0o600))
	}
	m.config.Ignition, m.operator, err = localcluster.Credentials(m.cluster)
	must(t, err)
	return m, key
}

func TestProxyRegistriesTrustAndSSH(t *testing.T) {
	if !isolated() {
		runIsolatedWithShippedImage(t)
		return
	}
	s := startSite(t)
	m, key := proxiedMachine(t, readBuilt(t, workDir).path("qcow2"), s)
	m.boot()
	m.await("founder of test")
	m.shell("until systemctl is-active containerd; do sleep 1; done")

	// A failed pull must not hide what the rest of this boot can show.
	try := func(command string) string {
		t.Helper()
		return m.shell("{ " + command + "; } 2>&1 || echo FAILED")
	}
	wantText(t, try("crictl --timeout 5m pull docker.io/library/mirrored:1"), s.images["mirrored"])
	wantText(t, try("crictl --timeout 5m pull "+registryHost+"/library/direct:1"), s.images["direct"])

	proxy := fmt.Sprintf("%s:%d", m.config.Gateway(), proxyPort)
	const environ = `tr '\0' '\n' < /proc/$(systemctl show --value -p MainPID %s)/environ`
	for _, command := range []string{fmt.Sprintf(environ, "containerd"), fmt.Sprintf(environ, "firstbootd"), "env -i bash -lc env"} {
		wantProxy(t, try(command), proxy, proxyLogin)
	}
	if env, err := runOverSSH(m, "core", key, "bash -lc env"); err != nil {
		t.Errorf("core cannot log in: %v\n%s", err, try("journalctl -u ssh -u imgctl-host"))
	} else {
		wantProxy(t, env, proxy, nodeconfig.Login{})
	}
	m.shell("install -D -m 600 " + manifests.SSHKeysDir + "/core /root/.ssh/authorized_keys")
	if _, err := runOverSSH(m, "root", key, "true"); err == nil || !strings.Contains(err.Error(), "unable to authenticate") {
		t.Errorf("root's login: %v", err)
	}
	if size := try("lsblk -bno SIZE $(findmnt -no SOURCE /var)"); size != fmt.Sprint(6*disk.GiB) {
		t.Errorf("the state partition has %s bytes", size)
	}

	m.await("kubeadm: api-server")
	pods := try("cd /etc/kubernetes/manifests && cat etcd.yaml kube-apiserver.yaml kube-controller-manager.yaml kube-scheduler.yaml && " + fmt.Sprintf(environ, "kubelet"))
	if found := regexp.MustCompile(`(?i)(https?|no)_proxy|^FAILED|\nFAILED`).FindString(pods); found != "" {
		t.Errorf("the static pods or the kubelet have %q:\n%s", found, pods)
	}
	wantNoPassword(m)
	if failed := try("systemctl --failed --no-legend"); failed != "" {
		t.Errorf("failed units:\n%s", failed)
	}

	m.Kill() // The proxy logs a tunnel once it has closed.
	s.wantTunnels(t, mirrorHost, registryHost)
}

// wantProxy checks an environment for the proxy and its login, in both letter cases.
func wantProxy(t *testing.T, env, proxy string, login nodeconfig.Login) {
	t.Helper()
	values := map[string]string{}
	for line := range strings.Lines(env) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		values[name] = value
	}
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"} {
		parsed, err := url.Parse(values[name])
		must(t, err)
		if password, _ := parsed.User.Password(); parsed.Host != proxy || parsed.User.Username() != login.User || password != login.Password {
			t.Errorf("%s is %q", name, values[name])
		}
	}
	wantText(t, values["NO_PROXY"], "localhost", "10.96.0.0/12", ".corp.example.com")
	if values["no_proxy"] != values["NO_PROXY"] {
		t.Errorf("no_proxy is %q", values["no_proxy"])
	}
}

func wantNoPassword(m *machine) {
	const search = "find /etc /run /var /tmp -xdev -type f %s -exec grep -l " + passwordMark + " {} + 2>/dev/null || true"
	wantText(m.t, m.shell(fmt.Sprintf(search, "-perm 600")), nodeconfig.SecretsPath, "proxy.env", "logins.toml")
	for _, command := range []string{
		fmt.Sprintf(search, "-perm /077"),
		"{ journalctl --all --output export; systemctl show; systemctl show containerd firstbootd; crictl info; } | grep -a " + passwordMark + " || true",
	} {
		if found := m.shell(command); found != "" {
			m.t.Errorf("a password is in:\n%s", found)
		}
	}
	if strings.Contains(m.said(), passwordMark) {
		m.t.Error("the console shows a password")
	}
	m.wantNoSecret()
}

func runOverSSH(m *machine, user string, key ssh.Signer, command string) (string, error) {
	hostKey, _, _, _, err := ssh.ParseAuthorizedKey([]byte(m.shell("while systemctl list-jobs | grep -q ssh; do sleep 1; done; cat /etc/ssh/ssh_host_ed25519_key.pub")))
	if err != nil {
		return "", err
	}
	client, err := ssh.Dial("tcp", m.Addr(22), &ssh.ClientConfig{
		User: user, Auth: []ssh.AuthMethod{ssh.PublicKeys(key)},
		HostKeyCallback: ssh.FixedHostKey(hostKey), HostKeyAlgorithms: []string{hostKey.Type()},
	})
	if err != nil {
		return "", err
	}
	defer func() { _ = client.Close() }()
	session, err := client.NewSession()
	if err != nil {
		return "", err
	}
	out, err := session.CombinedOutput(command)
	return string(out), err
}

// A pull proves something only if the servers refuse a client that lacks a login or the CA.
func TestProxySiteDemandsLoginsAndTrust(t *testing.T) {
	if !isolated() {
		runIsolated(t)
		return
	}
	s := startSite(t)
	config := nodeconfig.Config{Proxy: nodeconfig.Proxy{HTTPS: fmt.Sprintf("http://127.0.0.1:%d", proxyPort)}}
	get := func(host string, proxy, registry nodeconfig.Login, trust bool) string {
		address, err := url.Parse(manifests.ProxyEnv(config, nodeconfig.Secrets{HTTPSProxy: proxy})[1].Value)
		must(t, err)
		transport := &http.Transport{Proxy: http.ProxyURL(address), DisableKeepAlives: true}
		if trust {
			transport.TLSClientConfig = s.trust
		}
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "https://"+host+"/v2/library/direct/manifests/1", nil)
		must(t, err)
		request.Header.Set("Accept", "application/vnd.oci.image.manifest.v1+json")
		request.SetBasicAuth(registry.User, registry.Password)
		response, err := transport.RoundTrip(request)
		if err != nil {
			return err.Error()
		}
		must(t, response.Body.Close())
		return response.Status + " " + response.Header.Get("WWW-Authenticate")
	}
	wantText(t, get(registryHost, proxyLogin, registryLogin, true), "200 OK")
	wantText(t, get(registryHost, registryLogin, registryLogin, true), "Proxy Authentication Required")
	wantText(t, get(registryHost, proxyLogin, registryLogin, false), "unknown authority")
	wantText(t, get(registryHost, proxyLogin, proxyLogin, true), "401", "Basic")
	wantText(t, get(mirrorHost, proxyLogin, registryLogin, true), "401", "Bearer")
	s.wantTunnels(t, mirrorHost, registryHost)
}
