package inspect

import (
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
)

// podsDir holds NAMESPACE_POD_UID/CONTAINER/RESTARTS.log.
const podsDir = "/var/log/pods"

var (
	// A static pod's UID is a hash, which unlike the API server's UIDs has no dashes.
	systemPod = regexp.MustCompile(`^(?:kube-system_([^_]+)_[^_]+|[^_]+_([^_]+)_[0-9a-f]{32})$`)
	// generatedSuffix is what a Deployment or a DaemonSet adds to its name, from Kubernetes' alphabet.
	generatedSuffix = regexp.MustCompile(`(-[bcdfghjklmnpqrstvwxz24-9]{6,10})?-[bcdfghjklmnpqrstvwxz24-9]{5}$`)
)

// containerLog is the log of one run of a container.
type containerLog struct {
	// workload is the pod's name without the node's name or a generated suffix.
	pod, workload, container string
	// path lies in podsDir.
	path string
	info fs.FileInfo
}

// podLogs lists the logs of static pods and of those in kube-system, the last written first.
func (i Inspector) podLogs(node string) []containerLog {
	root, err := os.OpenRoot(i.Root.Path(podsDir))
	if err != nil {
		return nil // No pod has run yet.
	}
	defer func() { _ = root.Close() }()
	paths, _ := fs.Glob(root.FS(), "*/*/*.log") // The pattern is well formed.
	var logs []containerLog
	for _, path := range paths {
		parts := strings.Split(path, "/")
		match := systemPod.FindStringSubmatch(parts[0])
		if match == nil {
			continue
		}
		info, err := root.Lstat(path)
		if err != nil || !info.Mode().IsRegular() {
			continue
		}
		pod := match[1] + match[2]
		workload, static := strings.CutSuffix(pod, "-"+node)
		if !static {
			workload = generatedSuffix.ReplaceAllString(pod, "")
		}
		logs = append(logs, containerLog{pod: pod, workload: workload, container: parts[1], path: path, info: info})
	}
	slices.SortStableFunc(logs, func(a, b containerLog) int { return b.info.ModTime().Compare(a.info.ModTime()) })
	return logs
}

// newestLog finds POD or POD/CONTAINER, where a workload's name will do for its pod's.
func newestLog(logs []containerLog, source string) (containerLog, bool) {
	pod, container, _ := strings.Cut(source, "/")
	for _, log := range logs {
		if (pod == log.pod || pod == log.workload) && (container == "" || container == log.container) {
			return log, true
		}
	}
	return containerLog{}, false
}
