package programs

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"
)

var (
	auditLevels = []string{"None", "Metadata", "Request", "RequestResponse"}
	auditStages = []string{"RequestReceived", "ResponseStarted", "ResponseComplete", "Panic"}
)

// checkAuditPolicy refuses the usual mistakes for which the API server exits.
func checkAuditPolicy(data []byte) error {
	var policy struct {
		APIVersion, Kind string
		OmitStages       []string
		Rules            []struct {
			Level      string
			OmitStages []string
		}
	}
	switch err := yaml.Unmarshal(data, &policy); {
	case err != nil:
		return errors.New("is not an audit policy in YAML or JSON; check the file")
	case len(policy.Rules) == 0:
		return errors.New("the API server does not start with an audit policy that has no rules; add one, such as `rules: [{level: None}]`")
	case policy.APIVersion != "audit.k8s.io/v1" || policy.Kind != "Policy" && policy.Kind != "":
		return errors.New("is not an audit policy; start it with `apiVersion: audit.k8s.io/v1` and `kind: Policy`")
	}
	stages := policy.OmitStages
	for i, rule := range policy.Rules {
		if !slices.Contains(auditLevels, rule.Level) {
			return fmt.Errorf("its rules[%d].level must be %s", i, strings.Join(auditLevels, " or "))
		}
		stages = append(stages, rule.OmitStages...)
	}
	if slices.ContainsFunc(stages, func(stage string) bool { return !slices.Contains(auditStages, stage) }) {
		return fmt.Errorf("each of its omitStages must be %s", strings.Join(auditStages, " or "))
	}
	return nil
}
