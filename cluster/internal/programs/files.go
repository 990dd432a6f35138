package programs

import (
	"errors"
	"slices"

	"sigs.k8s.io/yaml"
)

const schedulerKubeconfig = "/etc/kubernetes/scheduler.conf"

// CheckFile refuses the contents of a file that a program's flag names, where they would stop it or
// undo what imgctl sets. It does not check a file against its whole format.
func CheckFile(program, flag string, data []byte) error {
	switch {
	case program == APIServer && flag == "authentication-config":
		return checkAuthenticationConfig(data)
	case program == APIServer && flag == "audit-policy-file":
		return checkAuditPolicy(data)
	case program == Scheduler && flag == "config":
		var config struct{ ClientConnection struct{ Kubeconfig string } }
		if yaml.Unmarshal(data, &config) != nil || config.ClientConnection.Kubeconfig != schedulerKubeconfig {
			return errors.New("with a config file the scheduler ignores its kubeconfig flag; set clientConnection.kubeconfig to " + schedulerKubeconfig + " in it")
		}
	}
	return nil
}

func checkAuthenticationConfig(data []byte) error {
	type condition struct{ Path string }
	var config struct {
		Anonymous *struct {
			Enabled    bool
			Conditions []condition
		}
	}
	if yaml.Unmarshal(data, &config) != nil {
		return errors.New("is not an AuthenticationConfiguration in YAML or JSON; check the file")
	}
	anonymous := config.Anonymous
	if anonymous == nil {
		return nil
	}
	open := func(path string) bool {
		return anonymous.Enabled && (len(anonymous.Conditions) == 0 || slices.Contains(anonymous.Conditions, condition{path}))
	}
	if !open("/livez") || !open("/readyz") {
		return errors.New("its `anonymous` fails the kubelet's probes of the API server; " + limitAnonymous)
	}
	return nil
}
