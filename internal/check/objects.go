package check

import (
	_ "embed"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Pods are slow to start on a slow machine, so two serve all checks but cross-node. The server answers on two
// ports, and the client logs over and over what it can reach.
const (
	serverName = "server"
	clientName = "client"
	policyName = "guard"

	openPort    = 8080
	guardedPort = 8081
)

var (
	//go:embed server.sh
	serverScript string
	//go:embed client.sh
	clientScript string
)

// serviceAddress is where the API server put the server's Service.
type serviceAddress struct {
	clusterIP string
	nodePort  int32
}

func appLabel(name string) map[string]string { return map[string]string{"app": name} }

func newNamespace(name string) *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{
		"app.kubernetes.io/managed-by":       "imgctl-check",
		"pod-security.kubernetes.io/enforce": "restricted",
	}}}
}

func newService() *corev1.Service {
	return &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: serverName},
		Spec: corev1.ServiceSpec{
			Type:     corev1.ServiceTypeNodePort,
			Selector: appLabel(serverName),
			Ports:    []corev1.ServicePort{{Name: "open", Port: openPort}, {Name: "guarded", Port: guardedPort}},
		},
	}
}

// newPod returns a pod that runs a script, and that the restricted Pod Security level admits.
func newPod(name, image, script string, env ...corev1.EnvVar) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: appLabel(name)},
		Spec: corev1.PodSpec{
			Containers: []corev1.Container{{
				Name: name, Image: image, ImagePullPolicy: corev1.PullNever,
				Command: []string{"/bin/sh", "-c", script},
				Env: append(env,
					corev1.EnvVar{Name: "OPEN_PORT", Value: strconv.Itoa(openPort)},
					corev1.EnvVar{Name: "GUARDED_PORT", Value: strconv.Itoa(guardedPort)}),
				WorkingDir:               "/scratch",
				VolumeMounts:             []corev1.VolumeMount{{Name: "scratch", MountPath: "/scratch"}},
				TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
				SecurityContext: &corev1.SecurityContext{
					AllowPrivilegeEscalation: new(false),
					Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
				},
			}},
			Volumes: []corev1.Volume{{Name: "scratch", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}},
			SecurityContext: &corev1.PodSecurityContext{
				RunAsNonRoot:   new(true),
				RunAsUser:      new(int64(65534)),
				SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
			},
			Tolerations:                   []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
			AutomountServiceAccountToken:  new(false),
			EnableServiceLinks:            new(false),
			TerminationGracePeriodSeconds: new(int64(1)),
		},
	}
}

func newClientPod(image string, service serviceAddress) *corev1.Pod {
	return newPod(clientName, image, clientScript,
		corev1.EnvVar{Name: "SERVICE_NAME", Value: serverName},
		corev1.EnvVar{Name: "CLUSTER_IP", Value: service.clusterIP},
		corev1.EnvVar{Name: "NODE_PORT", Value: strconv.Itoa(int(service.nodePort))},
		corev1.EnvVar{Name: "NODE_IP", ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "status.hostIP"}}})
}

// newPolicy lets the client reach the server's open port, and nothing else reach the server.
func newPolicy() *networkingv1.NetworkPolicy {
	return &networkingv1.NetworkPolicy{
		ObjectMeta: metav1.ObjectMeta{Name: policyName},
		Spec: networkingv1.NetworkPolicySpec{
			PodSelector: metav1.LabelSelector{MatchLabels: appLabel(serverName)},
			Ingress: []networkingv1.NetworkPolicyIngressRule{{
				From:  []networkingv1.NetworkPolicyPeer{{PodSelector: &metav1.LabelSelector{MatchLabels: appLabel(clientName)}}},
				Ports: []networkingv1.NetworkPolicyPort{{Port: new(intstr.FromInt32(openPort))}},
			}},
		},
	}
}
