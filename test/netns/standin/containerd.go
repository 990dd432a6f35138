//go:build e2e

package main

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"

	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/test/netns/internal/kubeapi"
)

const (
	criSocket    = "/run/containerd/containerd.sock"
	importedPath = "/var/lib/images-imported"
)

// runtimeStatus is the CRI's StatusResponse in protobuf, with two conditions that hold.
const runtimeStatus = "\x0a\x24" + "\x0a\x10\x0a\x0cRuntimeReady\x10\x01" + "\x0a\x10\x0a\x0cNetworkReady\x10\x01"

// serveCRI answers every other gRPC call with an empty message, which is enough for kubeadm's preflight.
func serveCRI() error {
	if err := os.MkdirAll(filepath.Dir(criSocket), 0o755); err != nil {
		return err
	}
	listener, err := net.Listen("unix", criSocket)
	if err != nil {
		return err
	}
	server := &http.Server{Protocols: new(http.Protocols), Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var message string
		if r.URL.Path == "/runtime.v1.RuntimeService/Status" {
			message = runtimeStatus
		}
		w.Header().Set("Content-Type", "application/grpc")
		w.Header().Set("Trailer", "Grpc-Status")
		_, _ = w.Write(append([]byte{0, 0, 0, 0, byte(len(message))}, message...))
		w.Header().Set("Grpc-Status", "0")
	})}
	server.Protocols.SetUnencryptedHTTP2(true)
	go func() { _ = server.Serve(listener) }()
	return nil
}

func readImage() (image imagemeta.Image, err error) {
	err = kubeapi.ReadYAML(imagemeta.ImagePath, &image)
	return image, err
}

// ctr lists the image's containers once they have been imported.
func ctr(args []string) error {
	if slices.Contains(args, "import") {
		return os.WriteFile(importedPath, nil, 0o644)
	}
	image, err := readImage()
	if _, missing := os.Stat(importedPath); missing == nil {
		for _, container := range image.Containers {
			fmt.Println(container.Reference())
		}
	}
	return err
}
