// This is the CNI plugin that Flannel's chart installs as flannel. It has the bridge plugin attach
// a pod to the subnets that flanneld leased for the node.
package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"maps"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
)

// A boot ends every pod, so the pods' addresses are kept no longer than the lease is.
const (
	leasePath    = "/run/flannel/subnet.env"
	addressesDir = "/run/flannel/addresses"
)

// Error codes of the CNI specification.
const (
	codeInvalidConfig = 7
	codeTryLater      = 11
)

type network struct {
	CNIVersion string          `json:"cniVersion"`
	Name       string          `json:"name"`
	PrevResult json.RawMessage `json:"prevResult,omitempty"`
}

type request struct {
	network
	// Delegate holds settings of the bridge plugin, which win over ours.
	Delegate map[string]json.RawMessage `json:"delegate"`
}

type bridge struct {
	network
	Type      string `json:"type"`
	MTU       int    `json:"mtu"`
	IsGateway bool   `json:"isGateway"`
	// ForceAddress lets the bridge follow a node that is given another subnet.
	ForceAddress bool      `json:"forceAddress"`
	IPMasq       bool      `json:"ipMasq"`
	IPAM         hostLocal `json:"ipam"`
}

type hostLocal struct {
	Type    string     `json:"type"`
	DataDir string     `json:"dataDir"`
	Ranges  [][]subnet `json:"ranges"`
	Routes  []route    `json:"routes"`
}

type subnet struct {
	Subnet netip.Prefix `json:"subnet"`
}

type route struct {
	Dst netip.Prefix `json:"dst"`
}

type failure struct {
	CNIVersion string `json:"cniVersion"`
	Code       int    `json:"code"`
	Msg        string `json:"msg"`
}

func main() {
	os.Exit(run(leasePath, os.Stdin, os.Stdout))
}

func run(leasePath string, in io.Reader, out io.Writer) int {
	var asked request
	err := json.NewDecoder(in).Decode(&asked)
	if err == nil {
		err = serve(asked, leasePath, out)
	}
	if err == nil {
		return 0
	}
	if exit := new(exec.ExitError); errors.As(err, &exit) {
		return 1 // The bridge plugin has said why.
	}
	report := failure{asked.CNIVersion, codeInvalidConfig, err.Error()}
	if errors.Is(err, fs.ErrNotExist) {
		report.Code = codeTryLater
	}
	if err := json.NewEncoder(out).Encode(report); err != nil {
		log.Print(err)
	}
	return 1
}

func serve(asked request, leasePath string, out io.Writer) error {
	command := os.Getenv("CNI_COMMAND")
	if command == "VERSION" {
		return delegate(bridge{network: asked.network}, nil, out)
	}
	lease, err := os.ReadFile(leasePath)
	if errors.Is(err, fs.ErrNotExist) && command == "DEL" {
		return nil // No pod has been attached since the boot.
	}
	if err != nil {
		return fmt.Errorf("the node has no subnet yet; if that lasts, read the log of its kube-flannel pod: %w", err)
	}
	config, err := bridgeFor(asked.network, string(lease))
	if err != nil {
		return fmt.Errorf("%s is damaged; delete the node's kube-flannel pod to have it written anew: %w", leasePath, err)
	}
	return delegate(config, asked.Delegate, out)
}

func bridgeFor(name network, lease string) (config bridge, err error) {
	values := map[string]string{}
	for line := range strings.FieldsSeq(lease) {
		key, value, _ := strings.Cut(line, "=")
		values[key] = value
	}
	config = bridge{
		network: name, Type: "bridge", IsGateway: true, ForceAddress: true,
		// Only one of flanneld and the bridge plugin masquerades.
		IPMasq: values["FLANNEL_IPMASQ"] != "true",
		IPAM:   hostLocal{Type: "host-local", DataDir: addressesDir},
	}
	for _, family := range []string{"FLANNEL_", "FLANNEL_IPV6_"} {
		if values[family+"SUBNET"] == "" {
			continue
		}
		own, ownErr := netip.ParsePrefix(values[family+"SUBNET"])
		all, allErr := netip.ParsePrefix(values[family+"NETWORK"])
		if err := errors.Join(ownErr, allErr); err != nil {
			return config, err
		}
		config.IPAM.Ranges = append(config.IPAM.Ranges, []subnet{{own.Masked()}})
		config.IPAM.Routes = append(config.IPAM.Routes, route{all.Masked()})
	}
	if len(config.IPAM.Ranges) == 0 {
		return config, errors.New("it names no subnet")
	}
	config.MTU, err = strconv.Atoi(values["FLANNEL_MTU"])
	return config, err
}

// delegate runs the bridge plugin, which finds the command and the pod in our environment.
func delegate(config bridge, overrides map[string]json.RawMessage, out io.Writer) error {
	var fields map[string]json.RawMessage
	data, err := json.Marshal(config)
	if err := errors.Join(err, json.Unmarshal(data, &fields)); err != nil {
		return err
	}
	maps.Copy(fields, overrides)
	if data, err = json.Marshal(fields); err != nil {
		return err
	}
	// A runtime leaves CNI_PATH unset or meaningless when it asks for versions.
	for _, dir := range append(filepath.SplitList(os.Getenv("CNI_PATH")), filepath.Dir(os.Args[0])) {
		if program, err := exec.LookPath(filepath.Join(dir, "bridge")); err == nil {
			plugin := exec.Command(program)
			plugin.Stdin, plugin.Stdout, plugin.Stderr = bytes.NewReader(data), out, os.Stderr
			return plugin.Run()
		}
	}
	return errors.New("the bridge plugin is not installed; restart containerd.service, which installs it")
}
