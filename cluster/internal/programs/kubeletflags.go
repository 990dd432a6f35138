package programs

import (
	"encoding/json"
	"strings"
)

// mirrors maps each kubelet flag that overrides a checked field to that field.
var mirrors = map[string]string{
	"allowed-unsafe-sysctls":     "allowedUnsafeSysctls",
	"authorization-mode":         "authorization.mode",
	"cgroup-driver":              "cgroupDriver",
	"cgroup-root":                "cgroupRoot",
	"cgroups-per-qos":            "cgroupsPerQOS",
	"container-log-max-files":    "containerLogMaxFiles",
	"container-log-max-size":     "containerLogMaxSize",
	"cpu-cfs-quota-period":       "cpuCFSQuotaPeriod",
	"cpu-manager-policy":         "cpuManagerPolicy",
	"event-burst":                "eventBurst",
	"event-qps":                  "eventRecordQPS",
	"eviction-hard":              "evictionHard",
	"eviction-minimum-reclaim":   "evictionMinimumReclaim",
	"eviction-soft":              "evictionSoft",
	"eviction-soft-grace-period": "evictionSoftGracePeriod",
	"hairpin-mode":               "hairpinMode",
	"image-gc-high-threshold":    "imageGCHighThresholdPercent",
	"image-gc-low-threshold":     "imageGCLowThresholdPercent",
	"kube-api-burst":             "kubeAPIBurst",
	"kube-api-qps":               "kubeAPIQPS",
	"kube-reserved":              "kubeReserved",
	"logging-format":             "logging.format",
	"max-open-files":             "maxOpenFiles",
	"max-pods":                   "maxPods",
	"memory-manager-policy":      "memoryManagerPolicy",
	"minimum-image-ttl-duration": "imageMinimumGCAge",
	"node-status-max-images":     "nodeStatusMaxImages",
	"oom-score-adj":              "oomScoreAdj",
	"pods-per-core":              "podsPerCore",
	"read-only-port":             "readOnlyPort",
	"registry-burst":             "registryBurst",
	"registry-qps":               "registryPullQPS",
	"reserved-cpus":              "reservedSystemCPUs",
	"resolv-conf":                "resolvConf",
	"rotate-server-certificates": "serverTLSBootstrap",
	"runonce":                    "runOnce",
	"serialize-image-pulls":      "serializeImagePulls",
	"system-cgroups":             "systemCgroups",
	"system-reserved":            "systemReserved",
	"tls-cipher-suites":          "tlsCipherSuites",
	"tls-min-version":            "tlsMinVersion",
	"topology-manager-policy":    "topologyManagerPolicy",
	"topology-manager-scope":     "topologyManagerScope",
}

// flatten adds the fields, and those inside them, by their dotted paths.
func (k *kubeletCheck) flatten(prefix string, fields map[string]json.RawMessage) {
	for name, value := range fields {
		k.config[prefix+name] = value
		k.flatten(prefix+name+".", get[map[string]json.RawMessage](fields, name, nil))
	}
}

// layFlags replaces each field by its flag, as the kubelet does: a map is replaced as a whole.
func (k *kubeletCheck) layFlags() {
	for flag, values := range k.Args {
		field := mirrors[flag]
		if field == "" {
			continue
		}
		k.flagOf[field] = flag
		text := strings.Join(values, ",")
		items := strings.FieldsFunc(text, func(r rune) bool { return r == ',' })
		switch k.Accepts.Config[field] {
		case "map":
			pairs := map[string]json.RawMessage{}
			for _, item := range items {
				key, value, _ := strings.Cut(item, pairSign(flag))
				pairs[strings.TrimSpace(key)] = encode(strings.TrimSpace(value))
			}
			k.config[field] = encode(pairs)
		case "list":
			var list []json.RawMessage
			for _, item := range items {
				list = append(list, encode(item))
			}
			k.config[field] = encode(list)
		case "bool", "int":
			k.config[field] = json.RawMessage(text)
		default:
			k.config[field] = encode(text)
		}
	}
}

// pairSign returns what stands between a key and its value in a flag that takes pairs.
func pairSign(flag string) string {
	if flag == "eviction-hard" || flag == "eviction-soft" {
		return "<"
	}
	return "="
}
