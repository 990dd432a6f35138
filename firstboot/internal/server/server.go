// Package server serves the node API.
package server

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"time"

	"golang.org/x/net/netutil"

	"github.com/imgctl/imgctl/firstboot/internal/kube"
	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/internal/pki"
)

const (
	maxConnections = 256
	maxRequest     = 16 << 10
	headerTimeout  = 10 * time.Second
	callTimeout    = 30 * time.Second
)

// Server answers for one node.
type Server struct {
	Config     nodeconfig.Config
	Credential pki.Credential
	Status     func() nodeapi.Status
	// CA returns the Kubernetes CA, or a *nodeapi.Error while its certificates would be of no use.
	CA  func() (kube.CA, error)
	Log *log.Logger
}

// Serve serves until ctx ends.
func (s Server) Serve(ctx context.Context, listener net.Listener) error {
	mux := http.NewServeMux()
	mux.Handle("GET "+nodeapi.StatusPath, call(pki.Operator, func(*http.Request) (nodeapi.Status, error) { return s.Status(), nil }))
	mux.Handle("POST "+nodeapi.AdminCertificatePath, call(pki.Operator, s.adminCertificate))
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		refuse(w, &nodeapi.Error{Code: nodeapi.CodeNotFound, Message: "this node's release does not have that call"})
	})
	server := &http.Server{
		Handler:           http.MaxBytesHandler(mux, maxRequest),
		TLSConfig:         s.Credential.ServerTLS(),
		MaxHeaderBytes:    maxRequest,
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       callTimeout,
		WriteTimeout:      callTimeout,
		IdleTimeout:       time.Minute,
		ErrorLog:          s.Log,
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.ServeTLS(netutil.LimitListener(listener, maxConnections), "", ""); !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("serve the node API: %w", err)
	}
	return nil
}

// call makes a handler that answers in JSON, and only to the holder of a role.
func call[T any](role pki.Role, answer func(*http.Request) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if caller, err := callerOf(r); err != nil || caller.Role != role {
			refuse(w, &nodeapi.Error{Code: nodeapi.CodeForbidden, Message: fmt.Sprintf("this call needs the %s credential", role)})
			return
		}
		body, err := answer(r)
		if err != nil {
			refuse(w, err)
			return
		}
		reply(w, http.StatusOK, body)
	}
}

func callerOf(r *http.Request) (pki.Identity, error) {
	if len(r.TLS.PeerCertificates) == 0 {
		return pki.Identity{}, errors.New("no client certificate")
	}
	return pki.IdentityOf(r.TLS.PeerCertificates[0])
}

var httpStatus = map[nodeapi.Code]int{
	nodeapi.CodeInvalid:   http.StatusBadRequest,
	nodeapi.CodeForbidden: http.StatusForbidden,
	nodeapi.CodeNotFound:  http.StatusNotFound,
	nodeapi.CodeNotReady:  http.StatusServiceUnavailable,
	nodeapi.CodeInternal:  http.StatusInternalServerError,
}

func refuse(w http.ResponseWriter, err error) {
	refusal, ok := errors.AsType[*nodeapi.Error](err)
	if !ok {
		refusal = &nodeapi.Error{Code: nodeapi.CodeInternal, Message: err.Error()}
	}
	reply(w, httpStatus[refusal.Code], refusal)
}

func reply[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // The caller has gone.
}
