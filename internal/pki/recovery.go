package pki

import (
	"bytes"
	"crypto/ecdh"
	"crypto/hpke"
	"crypto/sha256"
	"encoding/base32"
	"errors"
	"slices"
	"strings"
)

// A disk's recovery key is exported from HPKE (RFC 9180). Its code is the encapsulation, which only
// the operator can turn into the key: so a console may show it, and no key has to be collected.
const (
	recoveryInfo    = "imgctl/v1 recovery key"
	recoveryKeySize = 20
	codeCheckSize   = 3
	groupSize       = 4
)

var (
	recoveryKEM = hpke.DHKEM(ecdh.X25519())
	spelling    = base32.NewEncoding("abcdefghijklmnopqrstuvwxyz234567").WithPadding(base32.NoPadding)
	// lookAlikes are what people type for the letters of spelling.
	lookAlikes = strings.NewReplacer("0", "o", "1", "l", "8", "b", "-", "", " ", "")
)

// Recovery is the operator's side.
type Recovery struct{ key hpke.PrivateKey }

// NewRecovery derives it from a secret of the operator's.
func NewRecovery(secret []byte) (Recovery, error) {
	seed := sha256.Sum256(slices.Concat([]byte(recoveryInfo), secret))
	key, err := recoveryKEM.DeriveKeyPair(seed[:])
	return Recovery{key}, err
}

// Recipient is what a machine makes its recovery key with. It is no secret.
func (r Recovery) Recipient() string { return spelling.EncodeToString(r.key.PublicKey().Bytes()) }

// Key returns the recovery key of the disk that has a code.
func (r Recovery) Key(code string) (string, error) {
	data, _ := spelling.DecodeString(lookAlikes.Replace(strings.ToLower(code))) // The check covers a fault.
	encapsulation := data[:max(0, len(data)-codeCheckSize)]
	if !bytes.Equal(data, withCheck(encapsulation, r.key.PublicKey())) {
		return "", errors.New("the code is mistyped, or its machine was installed with another secrets folder")
	}
	recipient, err := hpke.NewRecipient(encapsulation, r.key, hpke.HKDFSHA256(), hpke.ExportOnly(), []byte(recoveryInfo))
	if err != nil {
		return "", err
	}
	key, err := recipient.Export("", recoveryKeySize)
	return grouped(spelling.EncodeToString(key)), err
}

// NewRecoveryKey makes a disk's recovery key, and the code that the recipient gets it from.
func NewRecoveryKey(recipient string) (key, code string, err error) {
	data, _ := spelling.DecodeString(strings.TrimSpace(recipient)) // What is left of a fault is too short.
	public, err := recoveryKEM.NewPublicKey(data)
	if err != nil {
		return "", "", err
	}
	encapsulation, sender, err := hpke.NewSender(public, hpke.HKDFSHA256(), hpke.ExportOnly(), []byte(recoveryInfo))
	if err != nil {
		return "", "", err
	}
	secret, err := sender.Export("", recoveryKeySize)
	return grouped(spelling.EncodeToString(secret)), grouped(spelling.EncodeToString(withCheck(encapsulation, public))), err
}

// TypedRecoveryKey spells a key as it was made, whatever its case and its hyphens.
func TypedRecoveryKey(typed string) string {
	return grouped(lookAlikes.Replace(strings.ToLower(typed)))
}

func withCheck(encapsulation []byte, public hpke.PublicKey) []byte {
	sum := sha256.Sum256(slices.Concat(encapsulation, public.Bytes()))
	return slices.Concat(encapsulation, sum[:codeCheckSize])
}

func grouped(text string) string {
	return string(bytes.Join(slices.Collect(slices.Chunk([]byte(text), groupSize)), []byte("-")))
}
