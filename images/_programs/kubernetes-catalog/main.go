// This program prints what the Kubernetes program that it is given accepts, as a profiles.Program.
// Locking runs it; no image holds it. Each program gets a process, because they add to global flags.
package main

import (
	"encoding/json"
	"log"
	"maps"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/api/resource"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/util/feature"
	cliflag "k8s.io/component-base/cli/flag"
	"k8s.io/component-base/featuregate"
	"k8s.io/component-base/logs"
	logsapi "k8s.io/component-base/logs/api/v1"
	_ "k8s.io/component-base/logs/json/register"
	proxyconfig "k8s.io/kube-proxy/config/v1alpha1"
	kubeletconfig "k8s.io/kubelet/config/v1beta1"
	apiserver "k8s.io/kubernetes/cmd/kube-apiserver/app"
	controllers "k8s.io/kubernetes/cmd/kube-controller-manager/app"
	proxy "k8s.io/kubernetes/cmd/kube-proxy/app"
	scheduler "k8s.io/kubernetes/cmd/kube-scheduler/app"
	kubelet "k8s.io/kubernetes/cmd/kubelet/app/options"
	apioptions "k8s.io/kubernetes/pkg/kubeapiserver/options"
)

func main() {
	var flags *pflag.FlagSet
	var plugins []string
	flagTypes, gates, fields := map[string]string{}, map[string]string{}, map[string]string{}
	switch os.Args[1] {
	case "kube-apiserver":
		flags = commandFlags(apiserver.NewAPIServerCommand())
		plugins = apioptions.NewAdmissionOptions().GenericAdmission.Plugins.Registered()
	case "kube-controller-manager":
		flags = commandFlags(controllers.NewControllerManagerCommand())
	case "kube-scheduler":
		flags = commandFlags(scheduler.NewSchedulerCommand())
	case "kube-proxy":
		flags = commandFlags(proxy.NewProxyCommand())
		addFields(fields, "", reflect.TypeFor[proxyconfig.KubeProxyConfiguration]())
	case "kubelet":
		flags = kubeletFlags()
		addFields(fields, "", reflect.TypeFor[kubeletconfig.KubeletConfiguration]())
	default:
		log.Fatalf("%s is not a Kubernetes program", os.Args[1])
	}
	// The programs take _ for - in a flag's name.
	flags.VisitAll(func(flag *pflag.Flag) { flagTypes[strings.ReplaceAll(flag.Name, "_", "-")] = flag.Value.Type() })
	var gatesOn []string
	for name, spec := range feature.DefaultMutableFeatureGate.GetAll() {
		switch {
		case spec.PreRelease == featuregate.PreAlpha:
		case spec.LockToDefault:
			gates[string(name)] = strconv.FormatBool(spec.Default)
		default:
			gates[string(name)] = "free"
			if spec.Default {
				gatesOn = append(gatesOn, string(name))
			}
		}
	}
	slices.Sort(gatesOn)
	words := map[string][]string{
		"tls-min-version":           cliflag.TLSPossibleVersions(),
		"tls-cipher-suites":         cliflag.TLSCipherPossibleValues(),
		"admission-control":         plugins,
		"enable-admission-plugins":  plugins,
		"disable-admission-plugins": plugins,
	}
	maps.DeleteFunc(words, func(flag string, _ []string) bool { return flagTypes[flag] == "" })
	program := map[string]any{"flags": flagTypes, "gates": gates, "gatesOn": gatesOn, "config": fields, "words": words}
	if err := json.NewEncoder(os.Stdout).Encode(program); err != nil {
		log.Fatal(err)
	}
}

// commandFlags adds the logging flags, as cli.Run does.
func commandFlags(command *cobra.Command) *pflag.FlagSet {
	logs.AddFlags(command.PersistentFlags())
	return command.LocalFlags()
}

// kubeletFlags repeats NewKubeletCommand, which keeps its flags to itself.
func kubeletFlags() *pflag.FlagSet {
	config, err := kubelet.NewKubeletConfiguration()
	if err != nil {
		log.Fatal(err)
	}
	flags := pflag.NewFlagSet("kubelet", pflag.ContinueOnError)
	kubelet.NewKubeletFlags().AddFlags(flags)
	kubelet.AddKubeletConfigFlags(flags, config)
	kubelet.AddGlobalFlags(flags)
	return flags
}

var namedTypes = map[reflect.Type]string{
	reflect.TypeFor[meta.Duration]():              "duration",
	reflect.TypeFor[logsapi.TimeOrMetaDuration](): "duration",
	reflect.TypeFor[meta.Time]():                  "string",
	reflect.TypeFor[resource.Quantity]():          "quantity",
	reflect.TypeFor[resource.QuantityValue]():     "quantity",
}

// addFields leaves out apiVersion and kind, which are not settings.
func addFields(fields map[string]string, prefix string, object reflect.Type) {
	for i := range object.NumField() {
		field := object.Field(i)
		switch name, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
		case name == "-" || !field.IsExported() || field.Type == reflect.TypeFor[meta.TypeMeta]():
		case name != "":
			addValue(fields, prefix+name, field.Type)
		case field.Anonymous:
			addFields(fields, prefix, field.Type)
		default:
			addValue(fields, prefix+field.Name, field.Type)
		}
	}
}

func addValue(fields map[string]string, path string, value reflect.Type) {
	switch kind := value.Kind(); {
	case kind == reflect.Pointer:
		addValue(fields, path, value.Elem())
	case namedTypes[value] != "":
		fields[path] = namedTypes[value]
	case kind == reflect.Interface || reflect.PointerTo(value).Implements(reflect.TypeFor[json.Unmarshaler]()):
		fields[path] = "any"
	case kind == reflect.Struct:
		fields[path] = "object"
		addFields(fields, path+".", value)
	case kind == reflect.Map:
		fields[path] = "map"
		addValue(fields, path+".*", value.Elem())
	case kind == reflect.Slice:
		fields[path] = "list"
		addValue(fields, path+".*", value.Elem())
	default:
		fields[path] = strings.TrimRight(kind.String(), "0123456789")
	}
}
