package nodeapi

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"net/netip"

	"github.com/imgctl/imgctl/internal/pki"
)

// Signed is a body that one machine vouches for.
type Signed struct {
	Body      []byte `json:"body"`
	Key       []byte `json:"key"`
	Signature []byte `json:"signature"`
}

// RequestPurpose binds a request to its path and to the TLS connection that carries it, so that
// nobody can send it again.
func RequestPurpose(path string, conn *tls.ConnectionState) (string, error) {
	binding, err := conn.ExportKeyingMaterial("EXPORTER-imgctl-request", nil, 32)
	return fmt.Sprintf("%s %x", path, binding), err
}

// Sign signs a body. A request's purpose is its RequestPurpose. An Answer's is PeerPath: it holds a nonce.
func Sign[T any](key pki.MachineKey, purpose string, body T) (Signed, error) {
	data, err := json.Marshal(body)
	if err != nil {
		return Signed{}, err
	}
	public, signature, err := key.Sign(purpose, data)
	return Signed{Body: data, Key: public, Signature: signature}, err
}

// Open checks the signature, and returns the body and the ID of the machine that signed it.
func Open[T any](signed Signed, purpose string) (body T, machineID string, err error) {
	if machineID, err = pki.VerifyMachine(signed.Key, signed.Signature, purpose, signed.Body); err != nil {
		return body, "", err
	}
	if err := json.Unmarshal(signed.Body, &body); err != nil {
		return body, "", fmt.Errorf("read what the machine signed: %w", err)
	}
	return body, machineID, nil
}

// Caller is who made a call, as the server has checked it.
type Caller struct {
	pki.Identity
	// MachineID is set if the call was signed.
	MachineID string
	Source    netip.Addr
}
