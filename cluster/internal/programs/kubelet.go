package programs

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/internal/yamlfile"
	"github.com/imgctl/imgctl/profiles"
)

var kubeletChoices = map[string][]string{
	"cgroupDriver":          {"systemd", "cgroupfs"},
	"cpuManagerPolicy":      {"none", "static"},
	"memoryManagerPolicy":   {"None", "Static"},
	"topologyManagerPolicy": {"none", "best-effort", "restricted", "single-numa-node"},
	"topologyManagerScope":  {"container", "pod"},
	"hairpinMode":           {"promiscuous-bridge", "hairpin-veth", "none"},

	"authorization.mode":      {"Webhook", "AlwaysAllow"},
	"logging.format":          logFormats,
	"memorySwap.swapBehavior": {"NoSwap", "LimitedSwap"},
	"memoryReservationPolicy": {"None", "TieredReservation"},

	"configMapAndSecretChangeDetectionStrategy": {"Get", "Cache", "Watch"},
	"imagePullCredentialsVerificationPolicy":    {"NeverVerify", "NeverVerifyPreloadedImages", "NeverVerifyAllowlistedImages", "AlwaysVerify"},
}

var kubeletRanges = map[string][2]int{
	"maxPods": {0, math.MaxInt32}, "podsPerCore": {0, math.MaxInt32}, "maxParallelImagePulls": {1, math.MaxInt32},
	"registryPullQPS": {0, math.MaxInt32}, "registryBurst": {0, math.MaxInt32}, "kubeAPIQPS": {0, math.MaxInt32},
	"kubeAPIBurst": {0, math.MaxInt32}, "eventRecordQPS": {0, math.MaxInt32}, "eventBurst": {0, math.MaxInt32},
	"containerLogMaxFiles": {2, math.MaxInt32}, "readOnlyPort": {0, 65535}, "oomScoreAdj": {-1000, 1000},
	"imageGCHighThresholdPercent": {0, 100}, "imageGCLowThresholdPercent": {0, 100},
	"nodeLeaseDurationSeconds": {0, math.MaxInt32}, "nodeStatusMaxImages": {-1, math.MaxInt32}, "maxOpenFiles": {0, math.MaxInt},
	"containerLogMaxWorkers": {1, math.MaxInt32}, "iptablesDropBit": {0, 31}, "iptablesMasqueradeBit": {0, 31},
	"tracing.samplingRatePerMillion": {0, 1000000},
}

var (
	reservable      = []string{"cpu", "memory", "ephemeral-storage", "pid"}
	evictionSignals = []string{
		"memory.available", "allocatableMemory.available", "pid.available", "nodefs.available", "nodefs.inodesFree",
		"imagefs.available", "imagefs.inodesFree", "containerfs.available", "containerfs.inodesFree",
	}
	// systemd reads a hyphen in a slice's name as nesting.
	topSlice = regexp.MustCompile(`^/[a-z0-9_]+\.slice$`)
)

// NotProvided is what to say of a setting that names a file which the node lacks.
const NotProvided = "names a file that nothing puts on the node; check the path, or write the file with butane"

// NodeKubelet holds the settings of all of a node's layers, each of which has its type.
type NodeKubelet struct {
	nodeconfig.Kubelet
	Accepts profiles.Program
	// Lacks reports whether the node is known not to have a file or folder.
	Lacks func(path string) bool
}

// Findings are what stops a kubelet, and what may.
type Findings struct{ Faults, Warnings []nodeconfig.Fault }

type kubeletCheck struct {
	NodeKubelet
	Findings
	// config holds what the kubelet ends up with, by dotted path, and flagOf the flags that set any of it.
	config map[string]json.RawMessage
	flagOf map[string]string
}

// Check finds the values, and the pairs of them, with which a kubelet would not start.
func (n NodeKubelet) Check() Findings {
	config := map[string]json.RawMessage{}
	k := kubeletCheck{NodeKubelet: n, config: config, flagOf: map[string]string{}}
	k.flatten("", n.Config)
	k.layFlags()
	for _, name := range sortedKeys(config) {
		if choices := kubeletChoices[name]; choices != nil && k.text(name) != "" && !slices.Contains(choices, get(config, name, "")) {
			k.add(name, "must be %s", strings.Join(choices, " or "))
		}
		if limits, ok := kubeletRanges[name]; ok {
			if n := get(config, name, 0); n < limits[0] || n > limits[1] {
				k.add(name, "must be from %d to %d", limits[0], limits[1])
			}
		}
	}
	k.amounts()
	k.cgroups()
	k.pairs()
	k.values()
	k.periods()
	k.needs()
	k.reservedMemory()
	k.gates()
	k.files()
	return k.Findings
}

// get returns a field's value, or fallback if it is not set.
func get[T any](config map[string]json.RawMessage, name string, fallback T) T {
	var value T
	if json.Unmarshal(config[name], &value) != nil {
		return fallback
	}
	return value
}

func (k *kubeletCheck) add(field, format string, args ...any) {
	k.Faults = append(k.Faults, k.at(field, fmt.Sprintf(format, args...)))
}

// at places a field's problem at the flag that set the field, if one did.
func (k *kubeletCheck) at(field, problem string) nodeconfig.Fault {
	for name, flag := range k.flagOf {
		if key, ok := strings.CutPrefix(field, name+"."); ok {
			return fault("args."+flag, key+": "+problem)
		} else if field == name || strings.HasPrefix(field, name+"[") {
			return fault("args."+flag, problem)
		}
	}
	return fault("config."+field, problem)
}

func fault(field, problem string) nodeconfig.Fault {
	return nodeconfig.Fault{Field: "components.kubelet." + field, Problem: problem}
}

func (k *kubeletCheck) each(name string, keys []string, check func(value string) error) {
	values := get[map[string]string](k.config, name, nil)
	for _, key := range sortedKeys(values) {
		if !slices.Contains(keys, key) {
			if flag := k.flagOf[name]; flag != "" {
				k.add(name, "must be KEY%sVALUE pairs, with keys among %s", pairSign(flag), strings.Join(keys, ", "))
				continue
			}
			k.add(yamlfile.Child(name, key), "unknown key; use one of %s", strings.Join(keys, ", "))
		} else if err := check(values[key]); err != nil {
			k.add(yamlfile.Child(name, key), "%v", err)
		}
	}
}

func (k *kubeletCheck) amounts() {
	quantity := func(text string) error { _, err := Quantity(text); return err }
	for _, name := range []string{"kubeReserved", "systemReserved"} {
		k.each(name, reservable, quantity)
		if BareCPUs(get[map[string]string](k.config, name, nil)["cpu"]) >= ManyCPUs {
			k.Warnings = append(k.Warnings, k.at(name+".cpu", "stops the kubelet of a smaller machine, since it "+ForgotMilli))
		}
	}
	for _, name := range []string{"evictionHard", "evictionSoft", "evictionMinimumReclaim"} {
		k.each(name, evictionSignals, func(text string) error {
			number, isShare := strings.CutSuffix(text, "%")
			if share, err := strconv.ParseFloat(number, 64); isShare && err == nil && share >= 0 && share <= 100 {
				return nil
			}
			amount, err := Quantity(text)
			if err != nil {
				return fmt.Errorf("%w, or a share such as 10%%", err)
			}
			if amount.IsZero() && name != "evictionMinimumReclaim" {
				return errors.New("must be above 0; to turn the threshold off, write 0%")
			}
			return nil
		})
	}
	k.each("evictionSoftGracePeriod", evictionSignals, func(text string) error { _, err := spell("duration", text); return err })
	if err := quantity(cmp.Or(k.text("containerLogMaxSize"), "0")); err != nil {
		k.add("containerLogMaxSize", "%v", err)
	}
}

func (k *kubeletCheck) cgroups() {
	const list = "enforceNodeAllocatable"
	enforced := get[[]string](k.config, list, nil)
	known := []string{"pods", "kube-reserved", "system-reserved", "kube-reserved-compressible", "system-reserved-compressible", "none"}
	for i, item := range enforced {
		switch field := yamlfile.Index(list, i); {
		case !slices.Contains(known, item):
			k.add(field, "must be %s", strings.Join(known, " or "))
		case item == "none" && len(enforced) > 1, slices.Index(enforced, item) < i, slices.Contains(enforced, item+"-compressible"):
			k.add(field, "%s repeats or contradicts another entry; keep one", item)
		case strings.Contains(item, "reserved") && get(k.config, "reservedSystemCPUs", "") != "":
			k.add(field, "the kubelet cannot enforce a reservation along with reservedSystemCPUs; remove one of them")
		}
	}
	kube, system := get(k.config, "kubeReservedCgroup", ""), get(k.config, "systemReservedCgroup", "")
	if kube != "" && (!topSlice.MatchString(kube) || slices.Contains([]string{"/system.slice", "/kubepods.slice", "/user.slice"}, kube)) {
		k.add("kubeReservedCgroup", "must be a top-level slice for the kubelet and containerd alone; remove it, and imgctl makes /kube.slice")
	}
	if system != "" && system != "/system.slice" {
		k.add("systemReservedCgroup", "the system's services run in /system.slice; name that, or remove it")
	}
	if kube+system != "" && get(k.config, "reservedSystemCPUs", "") != "" {
		k.add("reservedSystemCPUs", "the kubelet does not take it along with a reserved cgroup; remove one of them")
	}
}

// pairs compares fields with each other. The fallbacks are the kubelet's own defaults.
func (k *kubeletCheck) pairs() {
	low, high := get(k.config, "imageGCLowThresholdPercent", 80), get(k.config, "imageGCHighThresholdPercent", 85)
	if low >= high {
		field := "imageGCLowThresholdPercent"
		if k.config[field] == nil {
			field = "imageGCHighThresholdPercent"
		}
		k.add(field, "the low threshold, %d, must lie below the high one, %d; set both", low, high)
	}
	if get(k.config, "serializeImagePulls", false) && get(k.config, "maxParallelImagePulls", 1) > 1 {
		k.add("maxParallelImagePulls", "contradicts serializeImagePulls; remove one of them")
	}
	grace := get[map[string]string](k.config, "evictionSoftGracePeriod", nil)
	soft := get[map[string]string](k.config, "evictionSoft", nil)
	for _, signal := range sortedKeys(soft) {
		if grace[signal] == "" && !slices.Contains([]string{"", "0%", "100%"}, soft[signal]) {
			k.add(yamlfile.Child("evictionSoft", signal), "has no grace period; add the same key to evictionSoftGracePeriod")
		}
	}
	if k.duration("shutdownGracePeriodCriticalPods", 0) > k.duration("shutdownGracePeriod", 0) {
		k.add("shutdownGracePeriodCriticalPods", "is a part of shutdownGracePeriod; set that to at least as long")
	}
}
