package pki

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"fmt"
)

// MachineKey is the key that a machine makes at first boot. Machines of a role share one credential,
// so this is what tells them apart. Printing it never shows the key.
type MachineKey struct {
	public []byte
	secret func() privateKey
}

// NewMachineKey makes a key.
func NewMachineKey() (MachineKey, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return MachineKey{}, err
	}
	der, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return MachineKey{}, err
	}
	return LoadMachineKey(pem.EncodeToMemory(&pem.Block{Type: keyBlock, Bytes: der}))
}

// LoadMachineKey reads a key back from what its KeyPEM returned.
func LoadMachineKey(keyPEM []byte) (MachineKey, error) {
	key, err := decodeKey(keyPEM)
	if err != nil {
		return MachineKey{}, err
	}
	public, err := x509.MarshalPKIXPublicKey(key.Public())
	secret := privateKey{key: key, pem: keyPEM}
	return MachineKey{public: public, secret: func() privateKey { return secret }}, err
}

// KeyPEM returns the private key, for a file that only its owner can read.
func (k MachineKey) KeyPEM() []byte { return k.secret().pem }

// ID names the machine: it is the first half of the SHA-256 of its public key.
func (k MachineKey) ID() string { return machineID(k.public) }

// Sign returns the public key, and a signature of message that is good for one purpose.
func (k MachineKey) Sign(purpose string, message []byte) (public, signature []byte, err error) {
	signature, err = ecdsa.SignASN1(rand.Reader, k.secret().key, digest(purpose, message))
	return k.public, signature, err
}

// VerifyMachine checks what Sign returned, and returns the signer's ID.
func VerifyMachine(public, signature []byte, purpose string, message []byte) (string, error) {
	parsed, err := x509.ParsePKIXPublicKey(public)
	key, ok := parsed.(*ecdsa.PublicKey)
	if err != nil || !ok || key.Curve != elliptic.P256() || !ecdsa.VerifyASN1(key, digest(purpose, message), signature) {
		return "", errors.New("the machine's signature is not valid")
	}
	return machineID(public), nil
}

func machineID(public []byte) string {
	sum := sha256.Sum256(public)
	return hex.EncodeToString(sum[:16])
}

func digest(purpose string, message []byte) []byte {
	sum := sha256.Sum256(fmt.Appendf(nil, "imgctl machine %d %s%s", len(purpose), purpose, message))
	return sum[:]
}
