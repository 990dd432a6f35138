package cluster

import (
	"bytes"
	"net/url"
	"strings"
	"testing"

	"github.com/imgctl/imgctl/internal/nodeconfig"
)

func TestNoProxyHoldsTheClustersOwnRanges(t *testing.T) {
	const site = "network: {nodeCIDRs: 192.0.2.0/24}\ncontrolPlane: {peers: 192.0.2.21, endpoint: 'api.example.com:6443', vip: {address: "
	const base = "localhost,127.0.0.1,::1,.svc,.cluster.local,10.96.0.0/12,10.244.0.0/16,192.0.2.0/24,api.example.com"
	for text, want := range map[string]string{
		"192.0.2.10}}\nproxy: {http: 'http://p'}":                                             base,
		"198.51.100.1}}\nproxy: {http: 'http://p'}":                                           base + ",198.51.100.1",
		"192.0.2.10}}\nproxy: {http: 'http://p'}\ncloudProvider: external":                    base + ",169.254.169.254,fd00:ec2::254,metadata.google.internal",
		"192.0.2.10}}\nproxy: {http: 'http://p', noProxy: 'localhost, *.Corp.example,h:80,'}": base + ",.corp.example,h:80",
	} {
		if got := strings.Join(resolved(t, anyControlPlane, site+text).Proxy.NoProxy, ","); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestOneProxyServesBothSchemes(t *testing.T) {
	for text, want := range map[string]string{
		"{http: 'HTTP://P:1/'}":         `["http://p:1","http://p:1"]`,
		"{http: 'http://p', https: ''}": `["http://p",""]`,
		"{https: 'http://[fd00::1]:1'}": `["","http://[fd00::1]:1"]`,
	} {
		proxy := resolved(t, anyControlPlane, "proxy: "+text).Proxy
		wantJSON(t, []string{proxy.HTTP, proxy.HTTPS}, want)
	}
}

func TestALoginGoesOnlyWhereItWasMeantFor(t *testing.T) {
	c, err := loadText(t, head+`proxy: {http: 'http://p', credentialsFile: absent}
registries: {r.example: {credentialsFile: absent, mirrors: ['https://open', 'https://u:S3CRET@closed:5000/v2/r/']}}
pools: {other: {proxy: {http: 'http://q'}}, direct: {proxy: {http: ''}}, same: {proxy: {noProxy: a}}}
`)
	if err != nil {
		t.Fatal(err)
	}
	const login = `{"user":"REDACTED","password":"REDACTED"}`
	for pool, want := range map[string]string{"same": "REDACTED", "other": "", "direct": ""} {
		secrets := c.RedactedSecrets(Selector{Pool: pool})
		if secrets.HTTPProxy.Password != want || secrets.HTTPSProxy.User != want {
			t.Errorf("%s: got %+v", pool, secrets)
		}
		wantJSON(t, secrets.Registries, `{"closed:5000":`+login+`,"r.example":`+login+`}`)
	}
	config, err := c.Resolve(Selector{Pool: "direct"})
	wantJSON(t, []any{config.Proxy, config.Registries, err}, `[{},{"r.example":{"mirrors":["https://open","https://closed:5000/v2/r"]}},null]`)
}

func TestLoginsLandOnlyInTheSecretsFileAndIgnitionsProxy(t *testing.T) {
	const password = `S3CRET @:/#?%41"$é `
	want := nodeconfig.Login{User: `corp\ann`, Password: password}
	for _, text := range []string{
		"proxy: {http: 'http://p:3128', credentialsFile: secrets/proxy}",
		`proxy: {http: "http://` + url.UserPassword(want.User, password).String() + `@p:3128"}`,
	} {
		config, files := parsedIgnition(t, withSecrets(t, text, "secrets/proxy", "\uFEFF"+want.User+":"+password+"\r\n"))
		for path, file := range files {
			if holds := bytes.Contains(unpack(t, file.Contents), []byte("S3CRET")); holds != (path == nodeconfig.SecretsPath) || holds && *file.Mode != 0o600 {
				t.Errorf("%s, mode %o, holds the password: %v", path, *file.Mode, holds)
			}
		}
		secrets, err := nodeconfig.ParseSecrets(unpack(t, files[nodeconfig.SecretsPath].Contents))
		if err != nil || secrets.HTTPProxy != want || secrets.HTTPSProxy != want {
			t.Errorf("got %+v, %v", secrets, err)
		}
		proxy, err := url.Parse(*config.Ignition.Proxy.HTTPSProxy)
		if err != nil {
			t.Fatal(err)
		}
		if got, _ := proxy.User.Password(); got != password || proxy.Host != "p:3128" || len(config.Ignition.Proxy.NoProxy) == 0 {
			t.Errorf("got %+v", config.Ignition.Proxy)
		}
	}
}

func TestBadCredentialsFilesAreNotQuoted(t *testing.T) {
	for _, c := range [][3]string{
		{"f", "S3CRET", "one line"}, {"f", "a:S3CRET\nb:c", "one line"}, {"f", ":S3CRET", "needs a user name"}, {"u:S3CRET", "", "names no text file"},
	} {
		_, err := ignitionOf(withSecrets(t, "proxy: {http: 'http://p', credentialsFile: '"+c[0]+"'}", "f", c[1]))
		if wantInvalid(t, err, "proxy.credentialsFile", c[2]); err != nil && strings.Contains(err.Error(), "S3CRET") {
			t.Errorf("a secret in %v", err)
		}
	}
}

func TestFaultsOfProxiesAndRegistries(t *testing.T) {
	wantOneFault(t, map[string]string{
		"proxy: {http: 'u:S3CRET@p:3128'}":                                         "must start with http://",
		"proxy: {http: 'socks5://p'}":                                              "must start with http://",
		"proxy: {http: 'http://u:S3CRET#x@p'}":                                     "percent-encode",
		"proxy: {http: 'http://u:12/S3CRET@p'}":                                    "percent-encode",
		"proxy: {http: 'http://u:S3CRET%@p'}":                                      "percent-encode",
		"proxy: {http: 'http://u:S3CRET'}":                                         "not a valid URL",
		"proxy: {http: 'http://p:65536'}":                                          "from 1 to 65535",
		"proxy: {http: 'http://p/wpad.dat'}":                                       "PAC file",
		"proxy: {'http://u:S3CRET@p': }":                                           "unknown key",
		"proxy: {http: 'http://p', HTTP_PROXY: 'http://q'}":                        "unknown key",
		"proxy: {http: 'http://u:S3CRET@p', credentialsFile: f}":                   "keep one",
		"proxy: {credentialsFile: f}":                                              "no proxy to log in to",
		"proxy: {noProxy: '10.*'}":                                                 "is not a host",
		"registries: {'https://u:S3CRET@r': {}}":                                   "no scheme",
		"registries: {r.example/team: {}}":                                         "no scheme, path",
		"registries: {r.example: {mirrors: m.example}}":                            `registries."r.example".mirrors[0]: must start with`,
		"registries: {r: {mirrors: ['http://m', 'http://M/']}}":                    "repeats",
		"registries: {m: {credentialsFile: f}, r: {mirrors: 'http://u:S3CRET@m'}}": "another login",
	})
}
