// Package luks keeps a LUKS2 volume whose keys are one that the TPM has sealed, and a recovery key.
package luks

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/imgctl/imgctl/firstboot/internal/tpm"
	"github.com/imgctl/imgctl/internal/pki"
)

const (
	cipher = "aes-xts-plain64"
	// Each key has the slot and the token of one number.
	recoverySlot, tpmSlot = "0", "1"
	recoveryType, tpmType = "imgctl-recovery-v1", "imgctl-tpm-v1"
)

// quickDerivation will do, since both keys are random.
var quickDerivation = []string{"--pbkdf=pbkdf2", "--pbkdf-force-iterations=1000"}

// Sealer is a TPM.
type Sealer interface {
	Seal(secret []byte) (tpm.Sealed, error)
	Unseal(tpm.Sealed) ([]byte, error)
}

// Volume is a partition.
type Volume struct {
	Device string
	Run    func(ctx context.Context, program string, args ...string) ([]byte, error)
	// Scratch is a folder in memory, through which keys reach cryptsetup.
	Scratch string
}

type token struct {
	Type       string   `json:"type"`
	Keyslots   []string `json:"keyslots"`
	Code       string   `json:"code,omitempty"`
	tpm.Sealed `json:"sealed,omitzero"`
}

// Keys is what Format needs. Making it changes no disk.
type Keys struct {
	// Code is what the operator gets the recovery key from.
	Code     string
	Recovery []byte
	sealed   sealedKey
}

type sealedKey struct {
	secret []byte
	tpm.Sealed
}

// NewKeys makes a volume's keys. recipient is the operator's.
func NewKeys(sealer Sealer, recipient string) (Keys, error) {
	key, code, err := pki.NewRecoveryKey(recipient)
	if err != nil {
		return Keys{}, fmt.Errorf("the config holds no valid recipient for a recovery key: %w", err)
	}
	sealed, err := newSealedKey(sealer)
	return Keys{Code: code, Recovery: []byte(key), sealed: sealed}, err
}

func newSealedKey(sealer Sealer) (key sealedKey, err error) {
	key.secret = []byte(rand.Text() + rand.Text())
	if key.Sealed, err = sealer.Seal(key.secret); err == nil {
		_, err = sealer.Unseal(key.Sealed)
	}
	if err != nil {
		return key, fmt.Errorf("the TPM cannot seal a key: %w", err)
	}
	return key, nil
}

// cryptsetup runs a verb on the device. Each of files is written to a file, whose path follows its flag.
func (v Volume) cryptsetup(ctx context.Context, files map[string][]byte, args ...string) error {
	dir, err := os.MkdirTemp(v.Scratch, "luks")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	for flag, contents := range files {
		if err := os.WriteFile(dir+"/"+flag, contents, 0o600); err != nil {
			return err
		}
		args = append(args, "--"+flag+"="+dir+"/"+flag)
	}
	_, err = v.Run(ctx, "cryptsetup", append(args, "--batch-mode")...)
	return err
}

func keyFile(key []byte) map[string][]byte { return map[string][]byte{"key-file": key} }

// Format destroys what the device holds.
func (v Volume) Format(ctx context.Context, keys Keys) error {
	err := v.cryptsetup(ctx, keyFile(keys.Recovery),
		slices.Concat([]string{"luksFormat", v.Device, "--type=luks2", "--cipher=" + cipher, "--key-size=512", "--key-slot=" + recoverySlot}, quickDerivation)...)
	if err != nil {
		return err
	}
	if err := v.putToken(ctx, token{Type: recoveryType, Keyslots: []string{recoverySlot}, Code: keys.Code}); err != nil {
		return err
	}
	return v.enrol(ctx, keys.Recovery, keys.sealed)
}

func (v Volume) enrol(ctx context.Context, recoveryKey []byte, key sealedKey) error {
	err := v.cryptsetup(ctx, map[string][]byte{"key-file": recoveryKey, "new-keyfile": key.secret},
		append([]string{"luksAddKey", v.Device, "--new-key-slot=" + tpmSlot}, quickDerivation...)...)
	if err != nil {
		return err
	}
	return v.putToken(ctx, token{Type: tpmType, Keyslots: []string{tpmSlot}, Sealed: key.Sealed})
}

func (v Volume) putToken(ctx context.Context, t token) error {
	document, err := json.Marshal(t)
	if err != nil {
		return err
	}
	return v.cryptsetup(ctx, map[string][]byte{"json-file": document}, "token", "import", v.Device, "--token-replace", "--token-id="+t.Keyslots[0])
}

// Header is what a volume says of itself.
type Header struct {
	Keyslots map[string]json.RawMessage
	Tokens   map[string]token
	Segments map[string]struct{ Type, Encryption string }
}

// Read refuses a header that would have data written in the clear: nothing authenticates it.
func (v Volume) Read(ctx context.Context) (header Header, err error) {
	out, err := v.Run(ctx, "cryptsetup", "luksDump", "--dump-json-metadata", v.Device)
	if err == nil {
		err = json.Unmarshal(out, &header)
	}
	if segment := header.Segments["0"]; err == nil && (len(header.Segments) != 1 || segment.Type != "crypt" || segment.Encryption != cipher) {
		err = errors.New("its header was altered, and does not encrypt all of it with " + cipher)
	}
	return header, err
}

// Code is what the operator gets the recovery key from.
func (h Header) Code() string { return h.Tokens[recoverySlot].Code }

// Unseal returns the key that the TPM keeps.
func (h Header) Unseal(sealer Sealer) ([]byte, error) {
	if h.Tokens[tpmSlot].Type != tpmType {
		return nil, errors.New("no key is sealed to it")
	}
	return sealer.Unseal(h.Tokens[tpmSlot].Sealed)
}

// Open maps the volume to /dev/mapper/NAME. Outside the kernel's keyring, its key lets it grow unasked.
func (v Volume) Open(ctx context.Context, name string, key []byte) error {
	return v.cryptsetup(ctx, keyFile(key), "open", v.Device, name, "--disable-keyring", "--allow-discards")
}

// Reseal replaces the TPM's key. The recovery key opens the volume at any moment of that.
func (v Volume) Reseal(ctx context.Context, header Header, recoveryKey []byte, sealer Sealer) error {
	key, err := newSealedKey(sealer)
	if err == nil && header.Keyslots[tpmSlot] != nil {
		err = v.cryptsetup(ctx, nil, "luksKillSlot", v.Device, tpmSlot)
	}
	if err != nil {
		return err
	}
	return v.enrol(ctx, recoveryKey, key)
}
