package cluster

import (
	"errors"
	"path/filepath"
	"testing"

	"github.com/imgctl/imgctl/internal/nodeconfig"
)

func TestValuesGetTheTypeThatTheProgramWants(t *testing.T) {
	config := resolved(t, anyControlPlane, `components:
  apiServer:
    args: {--profiling: "Yes", audit-log-maxage: "1_000", goaway-chance: 1e-3, oidc-client-id: 007, oidc-issuer-url: "https://a", api-audiences: [a, b], runtime-config: api/all=true}
    featureGates: {APIResponseCompression: "off", APIServerTracing: true}
  kubelet:
    config:
      maxPods: "60"
      seccompDefault: "true"
      providerID: 1.30
      kubeReserved: {cpu: 1}
      allowedUnsafeSysctls: net.core.somaxconn
      reservedMemory: {numaNode: "0", limits: {memory: 1024}}
      logging: {verbosity: "3"}
      podsPerCore:
`)
	wantJSON(t, config.Components.APIServer, `{"args":{"api-audiences":["a","b"],"audit-log-maxage":["1000"],"goaway-chance":["0.001"],`+
		`"oidc-client-id":["007"],"oidc-issuer-url":["https://a"],"profiling":["true"],"runtime-config":["api/all=true"]},"featureGates":{"APIResponseCompression":false,"APIServerTracing":true}}`)
	wantJSON(t, config.Components.Kubelet.Config, `{"allowedUnsafeSysctls":["net.core.somaxconn"],"kubeReserved":{"cpu":"1"},"logging":{"verbosity":3},`+
		`"maxPods":60,"providerID":"1.30","reservedMemory":[{"limits":{"memory":"1024"},"numaNode":0}],"seccompDefault":true}`)
}

func TestFlagsAndGatesAreCheckedAgainstTheLock(t *testing.T) {
	wantOneFault(t, map[string]string{
		"components: {kubelet: {args: {pod-infra-container-image: x}}}":       "kubelet has no such flag; remove it",
		"components: {apiServer: {args: {audit-log-max-age: 3}}}":             "did you mean audit-log-maxage?",
		"components: {apiServer: {args: {api-audiences: A,B}}}":               "a value with commas needs quotes",
		"components: {apiServer: {args: {--v=2: }}}":                          "write `flag: value`",
		"components: {apiServer: {args: [--v=2]}}":                            "expected keys and values",
		"components: {apiServer: {args: {v: 1, --v: 2}}}":                     "the same flag",
		"components: {apiServer: {args: {profiling: }}}":                      "has no value",
		"components: {apiServer: {args: {profiling: S3CRET}}}":                "must be true or false",
		"components: {apiServer: {args: {event-ttl: 30}}}":                    "must be a duration",
		"components: {apiServer: {args: {audit-log-maxage: [1, 2]}}}":         "takes one value",
		"components: {apiServer: {args: {audit-log-maxage: 010}}}":            "could mean octal",
		"components: {apiServer: {args: {goaway-chance: NaN}}}":               "must be a number",
		"components: {apiServer: {args: {service-node-port-range: 9-1}}}":     "a range of ports",
		"components: {apiServer: {args: {version: true}}}":                    "exit at once",
		`components: {kubelet: {args: {provider-id: "a\nb"}}}`:                "line break",
		"components: {etcd: {args: {snapshot-count: -1}}}":                    "0 or more",
		"components: {kubelet: {args: {max-pods: 3000000000}}}":               "32 bits",
		"components: {kubelet: {featureGates: {DynamicKubeletConfig: true}}}": "no such feature gate",
		"components: {scheduler: {featureGates: {APIServerTracing: false}}}":  "is locked to true",
		"components: {etcd: {featureGates: {CompactHashCheck: }}}":            "has no value",
	})
}

func TestFlagsThatImgctlOwnsAreRefused(t *testing.T) {
	wantOneFault(t, map[string]string{
		"components: {apiServer: {args: {advertise-address: 192.0.2.1}}}":                 "network.nodeCIDRs",
		"components: {controllerManager: {args: {--cluster-cidr: 10.0.0.0/8}}}":           "network.podCIDRs",
		"components: {scheduler: {args: {feature-gates: A=true}}}":                        "featureGates",
		"components: {etcd: {args: {initial-cluster-state: new}}}":                        "imgctl's to set",
		"pools: {a: {components: {kubelet: {args: {hostname-override: a}}}}}":             "pools.a.components.kubelet.args.hostname-override",
		"components: {kubelet: {config: {authentication: {x509: {clientCAFile: /etc}}}}}": "imgctl's to set",
	})
}

func TestSettingsThatShutOutProbesOrNodesAreRefused(t *testing.T) {
	const carry = "files: {source: f.yaml, path: /etc/f.yaml}, "
	wantOneFault(t, map[string]string{
		"components: {apiServer: {args: {anonymous-auth: no}}}":                                                               "fails the kubelet's probes",
		"components: {apiServer: {args: {authorization-mode: RBAC}}}":                                                         "Node,RBAC",
		"components: {apiServer: {" + carry + "args: {authentication-config: /etc/f.yaml}}}":                                  "fails the kubelet's probes",
		"components: {apiServer: {" + carry + "args: {authorization-config: /etc/f.yaml, authorization-mode: [Node, RBAC]}}}": "together with",
		"components: {scheduler: {" + carry + "args: {config: /etc/f.yaml}}}":                                                 "clientConnection.kubeconfig",
	}, "f.yaml", "anonymous: {enabled: true, conditions: [{path: /healthz}]}")
	resolved(t, anyControlPlane, "components: {kubelet: {args: {anonymous-auth: false}}, apiServer: {"+carry+"args: {authentication-config: /etc/f.yaml}}}",
		"f.yaml", "anonymous: {enabled: true, conditions: [{path: /livez}, {path: /readyz}]}")
}

func TestKubeletConfigThatWouldNotStartIsRefused(t *testing.T) {
	cases := map[string]string{}
	for config, want := range map[string]string{
		"maxPod: 1":                                           "did you mean maxPods?",
		"logging: {verbosty: 1}":                              "did you mean verbosity?",
		"logging.verbosity: 1":                                "no such field",
		"maxPods: many":                                       "whole number",
		"maxPods: [1]":                                        "a single value",
		"maxPods: -1":                                         "must be from 0",
		"kubeReserved: cpu=1":                                 "expected keys and values",
		"kubeReserved: {memory: 1GB}":                         "such as 2, 100m, 256Mi",
		"kubeReserved: {ram: 1Gi}":                            "unknown key",
		"evictionHard: {memory.available: 120%}":              `evictionHard."memory.available": must be`,
		"evictionSoft: {memory.available: 1Gi}":               "no grace period",
		"cpuManagerPolicy: Static":                            "none or static",
		"imageGCHighThresholdPercent: 70":                     "must lie below",
		"shutdownGracePeriodCriticalPods: 10s":                "a part of shutdownGracePeriod",
		"serializeImagePulls: true, maxParallelImagePulls: 2": "contradicts",
	} {
		cases["components: {kubelet: {config: {"+config+"}}}"] = want
	}
	wantOneFault(t, cases)
}

func TestReservedCgroupsMustBeRealSlices(t *testing.T) {
	const kubelet = "components: {kubelet: {config: {enforceNodeAllocatable: [pods, kube-reserved]"
	wantOneFault(t, map[string]string{
		kubelet + ", kubeReservedCgroup: /system.slice/kubelet.service}}}":        "imgctl makes /kube.slice",
		kubelet + ", systemReservedCgroup: /other.slice}}}":                       "run in /system.slice",
		kubelet + ", reservedSystemCPUs: 0}}}":                                    "along with reservedSystemCPUs",
		"components: {kubelet: {config: {enforceNodeAllocatable: [none, pods]}}}": "contradicts",
		"components: {kubelet: {args: {kube-reserved-cgroup: /kube.slice}}}":      "components.kubelet.config",
	})
	resolved(t, anyControlPlane, kubelet+", kubeReservedCgroup: /kube.slice}}}")
}

func TestComponentFilesAndResources(t *testing.T) {
	wantOneFault(t, map[string]string{
		"components: {apiServer: {args: {audit-policy-file: /etc/audit.yaml}}}":                                 "the pod does not have",
		"components: {apiServer: {files: {source: absent, path: /etc/a}}}":                                      "does not exist",
		"components: {apiServer: {files: {source: a, path: /usr/a}}}":                                           "read-only root",
		"components: {apiServer: {files: {source: a, path: /etc/kubernetes/admin.conf}}}":                       "written by imgctl",
		"components: {apiServer: {files: {source: a, path: /etc/kubernetes/manifests/a}}}":                      "take it for a pod",
		"components: {apiServer: {files: {source: a, path: /etc/a}}, etcd: {files: {source: b, path: /etc/a}}}": "etcd.files[0].path",
		"components: {etcd: {resources: {requests: {cpu: 2}, limits: {cpu: 1}}}}":                               "above its limit",
		"components: {etcd: {resources: {limits: {memory: 512m}}}}":                                             "thousandths",
		"components: {etcd: {resources: {limits: {cpu: 1e999999999}}}}":                                         "must be an amount",
	}, "a", "", "b", "")
}

func TestOnlyControlPlanesGetComponentFiles(t *testing.T) {
	const text = "components: {apiServer: {files: [{source: a, path: /etc/a}, {source: secrets/b, path: /etc/b}]}}"
	c, err := loadText(t, head+text, "a", "plain")
	if err != nil {
		t.Fatal(err)
	}
	if files := c.RedactedSecrets(anyControlPlane).Files; string(files["/etc/a"]) != "plain" || string(files["/etc/b"]) != "REDACTED\n" {
		t.Errorf("got %q", files)
	}
	worker, err := c.NodeConfig(nodeconfig.Worker)
	if files := c.RedactedSecrets(Selector{Role: nodeconfig.Worker}).Files; err != nil || files != nil || worker.Components.APIServer.Files != nil {
		t.Errorf("a worker gets %q, %+v, %v", files, worker.Components, err)
	}
	_, files := parsedIgnition(t, withSecrets(t, text, "a", "plain", "secrets/b", "key"))
	if secrets, err := nodeconfig.ParseSecrets(unpack(t, files[nodeconfig.SecretsPath].Contents)); err != nil || string(secrets.Files["/etc/b"]) != "key" {
		t.Errorf("got %q, %v", secrets.Files, err)
	}
}

func TestALockWithoutACatalogCanStillBeMended(t *testing.T) {
	file := initialised(t, "prod")
	write(t, file, contents(t, file)+"components: {kubelet: {args: {v: 2}}}\n")
	_, err := Load(file)
	wantInvalid(t, err, "run `imgctl lock`")
	write(t, filepath.Join(filepath.Dir(file), lockFile), "damaged")
	_, loadErr := Load(file)
	if _, err := LoadProfile(file); err != nil || loadErr == nil {
		t.Error(errors.Join(err, loadErr))
	}
}
