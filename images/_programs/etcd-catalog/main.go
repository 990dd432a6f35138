// This program prints what etcd accepts, as a profiles.Program. Locking runs it; no image holds it.
package main

import (
	"crypto/tls"
	"encoding/json"
	"flag"
	"log"
	"os"
	"os/exec"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.etcd.io/etcd/client/pkg/v3/tlsutil"
	"go.etcd.io/etcd/pkg/v3/featuregate"
	"go.etcd.io/etcd/server/v3/embed"
	"go.etcd.io/etcd/server/v3/etcdmain"
)

var (
	helpFlag  = regexp.MustCompile(`(?m)^\s+(?:etcd )?--([a-z0-9-]+)`)
	plainType = regexp.MustCompile(`^(bool|duration|float64|u?int(32|64)?)$`)
)

func main() {
	if os.Args[1] != "etcd" {
		etcdmain.Main(os.Args)
		return
	}
	config, set := embed.NewConfig(), flag.NewFlagSet("etcd", flag.ContinueOnError)
	config.AddFlags(set)
	flags, gates := map[string]string{}, map[string]string{}
	set.VisitAll(func(f *flag.Flag) {
		flags[f.Name] = strings.TrimSuffix(reflect.Indirect(reflect.ValueOf(f.Value)).Type().Name(), "Value")
		if !plainType.MatchString(flags[f.Name]) {
			flags[f.Name] = "string"
		}
	})
	// etcdmain adds a few flags to a set that it keeps to itself, so its parser is asked about
	// the others in its help. With --version it starts nothing.
	for _, match := range helpFlag.FindAllStringSubmatch(runEtcd("--help"), -1) {
		if name := match[1]; flags[name] == "" {
			switch answer := runEtcd("--version", "--"+name); {
			case strings.Contains(answer, "flag needs an argument"):
				flags[name] = "string"
			case strings.Contains(answer, "etcd Version"):
				flags[name] = "bool"
			}
		}
	}
	if flags["version"] == "" {
		log.Fatal("etcd's help or its parser's answers have changed")
	}
	for name, spec := range config.ServerFeatureGate.(featuregate.MutableFeatureGate).GetAll() {
		gates[string(name)] = "free"
		if spec.LockToDefault {
			gates[string(name)] = strconv.FormatBool(spec.Default)
		}
	}
	if err := json.NewEncoder(os.Stdout).Encode(map[string]any{"flags": flags, "gates": gates, "words": words()}); err != nil {
		log.Fatal(err)
	}
}

// words offers etcd's parsers every name that Go has, since they list none themselves.
func words() map[string][]string {
	var versions, ciphers []string
	for id := uint16(tls.VersionTLS10); id <= tls.VersionTLS13; id++ {
		name := strings.ReplaceAll(tls.VersionName(id), " ", "")
		if _, err := tlsutil.GetTLSVersion(name); err == nil {
			versions = append(versions, name)
		}
	}
	for _, suite := range append(tls.CipherSuites(), tls.InsecureCipherSuites()...) {
		for _, name := range []string{suite.Name, strings.TrimSuffix(suite.Name, "_SHA256")} {
			if _, ok := tlsutil.GetCipherSuite(name); ok {
				ciphers = append(ciphers, name)
			}
		}
	}
	slices.Sort(ciphers)
	return map[string][]string{"tls-min-version": versions, "tls-max-version": versions, "cipher-suites": slices.Compact(ciphers)}
}

func runEtcd(args ...string) string {
	out, _ := exec.Command(os.Args[0], args...).CombinedOutput() // A refusal is an answer too.
	return string(out)
}
