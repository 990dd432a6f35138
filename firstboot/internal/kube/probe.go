package kube

import (
	"context"
	"crypto/tls"
	"errors"
	"net/http"
	"time"
)

const probeTimeout = 10 * time.Second

// Probe asks a component of this node whether it is healthy. As with the kubelet's probes, the
// certificate is not checked: the component signs its own.
func Probe(ctx context.Context, url string) error {
	client := http.Client{Timeout: probeTimeout, Transport: &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return errors.New(response.Status)
	}
	return nil
}
