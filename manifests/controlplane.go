package manifests

import (
	"cmp"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/imgctl/imgctl/internal/nodeconfig"
)

// cipherSuites are those of TLS 1.2 that have forward secrecy and authenticated encryption.
var cipherSuites = []string{
	"TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256",
	"TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256",
	"TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384",
	"TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384",
	"TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256",
	"TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256",
}

// serverDefaults adds what the three Kubernetes programs have in common.
func serverDefaults(own flags) flags {
	all := flags{
		"profiling":         {"false"},
		"tls-min-version":   {"VersionTLS12"},
		"tls-cipher-suites": {strings.Join(cipherSuites, ",")},
	}
	maps.Copy(all, own)
	return all
}

// leaderDefaults outlasts a slow disk or a busy API server. With the usual 15 s, the program exits.
func leaderDefaults() flags {
	return serverDefaults(flags{
		"leader-elect-lease-duration": {"45s"},
		"leader-elect-renew-deadline": {"30s"},
	})
}

func apiServerFlags(config nodeconfig.Config) flags {
	defaults := serverDefaults(flags{
		"authorization-mode":                      {"Node,RBAC"},
		"requestheader-allowed-names":             {"front-proxy-client"},
		"requestheader-username-headers":          {"X-Remote-User"},
		"requestheader-group-headers":             {"X-Remote-Group"},
		"requestheader-extra-headers-prefix":      {"X-Remote-Extra-"},
		"audit-policy-file":                       {auditPolicyPath},
		"audit-log-path":                          {auditLogDir + "/audit.log"},
		"audit-log-maxage":                        {"30"},
		"audit-log-maxbackup":                     {"10"},
		"audit-log-maxsize":                       {"100"},
		"audit-log-compress":                      {"true"},
		"encryption-provider-config":              {EncryptionConfigPath},
		"service-account-extend-token-expiration": {"false"},
	})
	// Otherwise kubelets sign their own certificates, and logs and exec would fail.
	if config.Components.Kubelet.SelfSignedBy() == "" {
		defaults["kubelet-certificate-authority"] = []string{"/etc/kubernetes/pki/ca.crt"}
	}
	merged := defaults.with(config.Components.APIServer.Flags)

	// Enabling another plugin must not free each kubelet to change every other node.
	const restriction = "NodeRestriction"
	plugins := merged.list("enable-admission-plugins")
	if !slices.Contains(plugins, restriction) && !slices.Contains(merged.list("disable-admission-plugins"), restriction) {
		plugins = append([]string{restriction}, plugins...)
	}
	merged["enable-admission-plugins"] = []string{strings.Join(plugins, ",")}
	return merged
}

func controllerManagerFlags(config nodeconfig.Config) flags {
	defaults := leaderDefaults()
	defaults["controllers"] = []string{"*,bootstrapsigner,tokencleaner"}
	defaults["terminated-pod-gc-threshold"] = []string{"1000"}
	// At the usual 20 a second, making its controllers' accounts takes it five seconds at each start.
	defaults["kube-api-qps"], defaults["kube-api-burst"] = []string{"100"}, []string{"200"}
	// It exits on the flag of a family that the cluster lacks.
	for _, pods := range config.Network.PodCIDRs {
		if sizes := config.Network.PodMaskSize; pods.Addr().Is4() {
			defaults["node-cidr-mask-size-ipv4"] = []string{strconv.Itoa(cmp.Or(sizes.IPv4, 24))}
		} else {
			defaults["node-cidr-mask-size-ipv6"] = []string{strconv.Itoa(cmp.Or(sizes.IPv6, 64))}
		}
	}
	return defaults.with(config.Components.ControllerManager.Flags)
}

func schedulerFlags(config nodeconfig.Config) flags {
	return leaderDefaults().with(config.Components.Scheduler.Flags)
}

// HealthURLs returns where a control plane's controller manager and scheduler answer health checks.
func HealthURLs(config nodeconfig.Config) map[string]string {
	if config.Role == nodeconfig.Worker {
		return nil
	}
	url := func(own flags, port string) string {
		host, err := netip.ParseAddr(own.value("bind-address"))
		if err != nil || host.IsUnspecified() {
			host = netip.AddrFrom4([4]byte{127, 0, 0, 1})
		}
		return "https://" + net.JoinHostPort(host.String(), cmp.Or(own.value("secure-port"), port)) + "/healthz"
	}
	return map[string]string{"kube-controller-manager": url(controllerManagerFlags(config), "10257"), "kube-scheduler": url(schedulerFlags(config), "10259")}
}

func etcdFlags(config nodeconfig.Config) flags {
	user := config.Components.Etcd.Flags
	defaults := flags{
		"snapshot-count":  {"10000"},
		"tls-min-version": {"TLS1.2"},
		// This is kubeadm's, which any gate of the user's would otherwise replace.
		"feature-gates": {"InitialCorruptCheck=true"},
	}
	// etcd exits if it is given cipher suites that it cannot use.
	if flags(user.Args).value("tls-min-version") != "TLS1.3" {
		defaults["cipher-suites"] = []string{strings.Join(cipherSuites, ",")}
	}
	return defaults.with(user)
}
