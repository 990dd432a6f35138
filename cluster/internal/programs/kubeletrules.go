package programs

import (
	"encoding/json"
	"math"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/imgctl/imgctl/internal/yamlfile"
	"github.com/imgctl/imgctl/profiles"
)

// The rules here are those of the kubelet's ValidateKubeletConfiguration, and of the managers that it starts.

var namespacedSysctl = regexp.MustCompile(`^((net|fs[./]mqueue)[./][-_a-z0-9./]*[a-z0-9*]|(net|fs[./]mqueue)[./]\*|` +
	`kernel[./](sem|shm(all|max|mni|_rmid_forced)?|msg(max|mnb|mni)?)\*?)$`)

func (k *kubeletCheck) text(field string) string { return get(k.config, field, "") }

func (k *kubeletCheck) duration(field string, fallback time.Duration) time.Duration {
	if value, err := time.ParseDuration(k.text(field)); err == nil {
		return value
	}
	return fallback
}

func (k *kubeletCheck) count(list string) int {
	return len(get[[]json.RawMessage](k.config, list, nil))
}

func (k *kubeletCheck) refuse(wrong bool, field, format string, args ...any) {
	if wrong {
		k.add(field, format, args...)
	}
}

func (k *kubeletCheck) values() {
	k.refuse(get(k.config, "runOnce", false), "runOnce", "the kubelet no longer takes it; remove it")
	dir := k.text("podLogsDir")
	k.refuse(dir != "" && (!path.IsAbs(dir) || path.Clean(dir) != dir || strings.ContainsFunc(dir, func(r rune) bool { return r > unicode.MaxASCII })),
		"podLogsDir", "must be a clean, absolute path in ASCII, such as /var/log/pods")
	k.refuse(!isCPUList(k.text("reservedSystemCPUs")), "reservedSystemCPUs", "must be a list of CPUs, such as 0-1,4")
	factor := get(k.config, "memoryThrottlingFactor", 1.0)
	k.refuse(factor <= 0 || factor > 1, "memoryThrottlingFactor", "must be above 0, and at most 1")
	ids := get[int64](k.config, "userNamespaces.idsPerPod", 1<<16)
	k.refuse(ids <= 0 || ids%(1<<16) != 0 || ids > math.MaxUint32, "userNamespaces.idsPerPod", "must be a multiple of 65536 that fits in 32 bits")
	for i, name := range get[[]string](k.config, "allowedUnsafeSysctls", nil) {
		k.refuse(!namespacedSysctl.MatchString(name), yamlfile.Index("allowedUnsafeSysctls", i),
			"a pod can have only net.*, fs.mqueue.*, kernel.sem, kernel.shm* and kernel.msg* of its own; set others for the node, in /etc/sysctl.d")
	}
	checker := Checker{Name: Kubelet, Accepts: k.Accepts}
	if err := checker.words("tls-min-version", k.text("tlsMinVersion")); err != nil {
		k.add("tlsMinVersion", "%v", err)
	}
	for i, name := range get[[]string](k.config, "tlsCipherSuites", nil) {
		if err := checker.words("tls-cipher-suites", name); err != nil {
			k.add(yamlfile.Index("tlsCipherSuites", i), "%v", err)
		}
	}
}

func isCPUList(text string) bool {
	return text == "" || !slices.ContainsFunc(strings.Split(text, ","), func(item string) bool {
		low, high, isRange := strings.Cut(item, "-")
		first, lowErr := strconv.Atoi(low)
		last, highErr := strconv.Atoi(high)
		return lowErr != nil || isRange && (highErr != nil || first > last)
	})
}

func (k *kubeletCheck) periods() {
	within := func(field string, low, high time.Duration) {
		value := k.duration(field, low)
		k.refuse(value < low || value > high, field, "must be from %s to %s", low, high)
	}
	within("cpuCFSQuotaPeriod", time.Millisecond, time.Second)
	within("crashLoopBackOff.maxContainerRestartPeriod", time.Second, 5*time.Minute)
	k.refuse(k.duration("containerLogMonitorInterval", time.Minute) < 3*time.Second, "containerLogMonitorInterval", "must be 3s or longer")
	for _, field := range []string{"shutdownGracePeriod", "shutdownGracePeriodCriticalPods"} {
		value := k.duration(field, 0)
		k.refuse(value != 0 && value < time.Second, field, "must be 0s, or 1s or longer")
	}
	youngest, oldest := k.duration("imageMinimumGCAge", 0), k.duration("imageMaximumGCAge", 0)
	k.refuse(youngest < 0, "imageMinimumGCAge", "must be 0s or longer")
	if youngest == 0 && k.flagOf["imageMinimumGCAge"] == "" {
		youngest = 2 * time.Minute
	}
	k.refuse(oldest != 0 && oldest <= youngest, "imageMaximumGCAge", "must be longer than imageMinimumGCAge, which is %s; set both", youngest)
}

// needs refuses a field that is of no use without another.
func (k *kubeletCheck) needs() {
	enforced := get(k.config, "enforceNodeAllocatable", []string{"pods"})
	k.refuse(!get(k.config, "cgroupsPerQOS", true) && len(enforced) > 0 && enforced[0] != "none",
		"cgroupsPerQOS", "without it the kubelet can enforce nothing; remove it, or set enforceNodeAllocatable to [none]")
	k.refuse(k.text("systemCgroups") != "" && k.text("cgroupRoot") == "", "systemCgroups", "needs cgroupRoot; set that, or remove it")
	k.refuse(k.text("memoryManagerPolicy") == "Static" && k.count("reservedMemory")+len(k.Args["reserved-memory"]) == 0, "memoryManagerPolicy",
		"Static needs reservedMemory; make that add up to the memory of kubeReserved, systemReserved and evictionHard, and set those three")
	k.refuse(k.count("shutdownGracePeriodByPodPriority") > 0 && k.duration("shutdownGracePeriod", 0) > 0,
		"shutdownGracePeriodByPodPriority", "contradicts shutdownGracePeriod; remove one of them")
	k.refuse(get(k.config, "enableSystemLogQuery", false) && !get(k.config, "enableSystemLogHandler", true),
		"enableSystemLogQuery", "needs enableSystemLogHandler; turn that on, or remove it")
	k.refuse(k.count("preloadedImagesVerificationAllowlist") > 0 && k.text("imagePullCredentialsVerificationPolicy") != "NeverVerifyAllowlistedImages",
		"preloadedImagesVerificationAllowlist", "needs imagePullCredentialsVerificationPolicy: NeverVerifyAllowlistedImages; set that, or remove it")
}

func (k *kubeletCheck) reservedMemory() {
	type reservation struct {
		NUMANode int
		Limits   map[string]string
	}
	seen := map[string]bool{}
	for i, node := range get[[]reservation](k.config, "reservedMemory", nil) {
		for _, name := range sortedKeys(node.Limits) {
			amount, _ := Quantity(node.Limits[name]) // It was checked as one.
			key := strconv.Itoa(node.NUMANode) + " " + name
			k.refuse(name != "memory" && !strings.HasPrefix(name, "hugepages-") || amount.IsZero() || seen[key],
				yamlfile.Index("reservedMemory", i), "takes memory and hugepages-SIZE, each above 0 and once for a NUMA node")
			seen[key] = true
		}
	}
}

func (k *kubeletCheck) gates() {
	gate := func(name, field string, used bool) {
		k.refuse(used && k.isOff(name), field, "needs the feature gate %s; turn that on, or remove it", name)
	}
	const usualPeriod = 100 * time.Millisecond
	gate("CustomCPUCFSQuotaPeriod", "cpuCFSQuotaPeriod", k.duration("cpuCFSQuotaPeriod", usualPeriod) != usualPeriod)
	gate("RotateKubeletServerCertificate", "serverTLSBootstrap", get(k.config, "serverTLSBootstrap", false))
	gate("GracefulNodeShutdown", "shutdownGracePeriod", k.duration("shutdownGracePeriod", 0) > 0)
	gate("GracefulNodeShutdownBasedOnPodPriority", "shutdownGracePeriodByPodPriority", k.count("shutdownGracePeriodByPodPriority") > 0)
	gate("KubeletCrashLoopBackOffMax", "crashLoopBackOff", k.text("crashLoopBackOff.maxContainerRestartPeriod") != "")
	gate("KubeletEnsureSecretPulledImages", "imagePullCredentialsVerificationPolicy", k.text("imagePullCredentialsVerificationPolicy") != "")
	gate("MemoryQoS", "memoryReservationPolicy", k.text("memoryReservationPolicy") == "TieredReservation")
}

// isOff is true only if the gate is known to be off.
func (k *kubeletCheck) isOff(gate string) bool {
	if on, set := k.FeatureGates[gate]; set {
		return !on
	}
	return k.Accepts.Gates[gate] == profiles.GateFree && !slices.Contains(k.Accepts.GatesOn, gate) &&
		!k.FeatureGates["AllAlpha"] && !k.FeatureGates["AllBeta"]
}

func (k *kubeletCheck) files() {
	const config, programs = "image-credential-provider-config", "image-credential-provider-bin-dir"
	if k.Lacks == nil {
		return
	}
	if file := k.text("resolvConf"); file != "" && k.Lacks(file) {
		k.add("resolvConf", "%s", NotProvided)
	}
	if strings.Join(k.Args[config], "")+strings.Join(k.Args[programs], "") == "" {
		return
	}
	for _, flag := range []string{config, programs} {
		if file := strings.Join(k.Args[flag], ""); file != "" && k.Lacks(file) {
			k.Faults = append(k.Faults, fault("args."+flag, NotProvided))
		} else if file == "" && flag == programs {
			k.Faults = append(k.Faults, fault("args."+config, "needs "+programs+"; set that to the folder of the providers"))
		}
	}
}
