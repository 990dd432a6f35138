// This program starts flanneld with two things that Flannel's chart has no value for, and that a
// node without a default route needs: the node's own addresses, and the API's address together with
// the pod's credentials, which flanneld drops when it is given --kube-api-url.
package main

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

const (
	flanneld   = "/usr/bin/flanneld"
	apiFlag    = "--kube-api-url="
	accountDir = "/var/run/secrets/kubernetes.io/serviceaccount"
)

func main() {
	args := os.Args
	if i := slices.IndexFunc(args, func(arg string) bool { return strings.HasPrefix(arg, apiFlag) }); i >= 0 {
		api, err := url.Parse(strings.TrimPrefix(args[i], apiFlag))
		if err != nil {
			log.Fatal(err)
		}
		args = slices.Delete(args, i, i+1)
		// Waiting is quicker than the kubelet's back-off, and the liveness probe ends it.
		env, err := environment(api, accountDir)
		for ; err != nil; env, err = environment(api, accountDir) {
			log.Printf("waiting for the node's addresses: %v", err)
			time.Sleep(2 * time.Second)
		}
		for name, value := range env {
			if err := os.Setenv(name, value); err != nil {
				log.Fatal(err)
			}
		}
	}
	log.Fatal(syscall.Exec(flanneld, args, os.Environ()))
}

// environment returns what flanneld needs. It takes the link that has its public address.
func environment(api *url.URL, accountDir string) (map[string]string, error) {
	addrs, err := hostAddresses(api, accountDir)
	if err != nil {
		return nil, err
	}
	env := map[string]string{"KUBERNETES_SERVICE_HOST": api.Hostname(), "KUBERNETES_SERVICE_PORT": api.Port()}
	for _, addr := range addrs {
		if addr.Is4() {
			env["FLANNELD_PUBLIC_IP"] = addr.String()
		} else {
			env["FLANNELD_PUBLIC_IPV6"] = addr.String()
		}
	}
	return env, nil
}

// hostAddresses reads them from the status of this pod.
func hostAddresses(api *url.URL, accountDir string) (addrs []netip.Addr, err error) {
	token, tokenErr := os.ReadFile(filepath.Join(accountDir, "token"))
	ca, caErr := os.ReadFile(filepath.Join(accountDir, "ca.crt"))
	self := api.JoinPath("api/v1/namespaces", os.Getenv("POD_NAMESPACE"), "pods", os.Getenv("POD_NAME"))
	request, err := http.NewRequest(http.MethodGet, self.String(), nil)
	if err := errors.Join(tokenErr, caErr, err); err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(string(token)))
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca)
	client := http.Client{
		Timeout:   20 * time.Second,
		Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true},
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answered %s", self, response.Status)
	}
	var pod struct {
		Status struct{ HostIPs []struct{ IP netip.Addr } }
	}
	if err := json.NewDecoder(response.Body).Decode(&pod); err != nil {
		return nil, fmt.Errorf("read %s: %w", self, err)
	}
	for _, host := range pod.Status.HostIPs {
		addrs = append(addrs, host.IP)
	}
	if len(addrs) == 0 {
		return nil, errors.New("the kubelet has not reported them yet")
	}
	return addrs, nil
}
