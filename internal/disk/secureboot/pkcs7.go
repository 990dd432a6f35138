// Package secureboot signs EFI programs and key databases, and checks the former. The libraries
// that do so put the time into each signature, which would make every build differ.
package secureboot

import (
	"bytes"
	"crypto"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"fmt"
	"math/big"
	"slices"
)

var (
	oidData          = asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 7, 1}
	oidSignedData    = asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 7, 2}
	oidContentType   = asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 9, 3}
	oidMessageDigest = asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 9, 4}

	withSHA256 = pkix.AlgorithmIdentifier{Algorithm: asn1.ObjectIdentifier{2, 16, 840, 1, 101, 3, 4, 2, 1}, Parameters: asn1.NullRawValue}
	withRSA    = pkix.AlgorithmIdentifier{Algorithm: asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 1, 1}, Parameters: asn1.NullRawValue}
)

// Key is an RSA key, which may be out of reach, and its certificate.
type Key struct {
	crypto.Signer
	Certificate *x509.Certificate
}

// The types of RFC 2315.
type (
	contentInfo struct {
		Type    asn1.ObjectIdentifier
		Content asn1.RawValue `asn1:"optional,tag:0"`
	}
	signedData struct {
		Version      int
		Digests      []pkix.AlgorithmIdentifier `asn1:"set"`
		Content      contentInfo
		Certificates asn1.RawValue `asn1:"optional,tag:0"`
		Signers      []signerInfo  `asn1:"set"`
	}
	signerInfo struct {
		Version int
		Signer  struct {
			Issuer asn1.RawValue
			Serial *big.Int
		}
		Digest     pkix.AlgorithmIdentifier
		Attributes []attribute `asn1:"optional,omitempty,set,tag:0"`
		Encryption pkix.AlgorithmIdentifier
		Signature  []byte
	}
	attribute struct {
		Type   asn1.ObjectIdentifier
		Values []asn1.RawValue `asn1:"set"`
	}
)

// der encodes one of this package's own types, which cannot fail.
func der[T any](value T, params string) []byte {
	data, err := asn1.MarshalWithParams(value, params)
	if err != nil {
		panic(err)
	}
	return data
}

func tagged(tag int, contents []byte) asn1.RawValue {
	return asn1.RawValue{Class: asn1.ClassContextSpecific, Tag: tag, IsCompound: true, Bytes: contents}
}

func digestAttribute(message []byte) attribute {
	sum := sha256.Sum256(message)
	return attribute{oidMessageDigest, []asn1.RawValue{{FullBytes: der(sum[:], "")}}}
}

// sign signs a message. With attributes, those stand for it.
func (k Key) sign(content contentInfo, message []byte, attributes []attribute) (signedData, error) {
	signer := signerInfo{Version: 1, Digest: withSHA256, Attributes: attributes, Encryption: withRSA}
	signer.Signer.Issuer, signer.Signer.Serial = asn1.RawValue{FullBytes: k.Certificate.RawIssuer}, k.Certificate.SerialNumber
	if len(attributes) > 0 {
		message = der(attributes, "set")
	}
	sum := sha256.Sum256(message)
	var err error
	if signer.Signature, err = k.Sign(rand.Reader, sum[:], crypto.SHA256); err != nil {
		return signedData{}, err
	}
	if k.Certificate.CheckSignature(x509.SHA256WithRSA, message, signer.Signature) != nil {
		return signedData{}, fmt.Errorf("the signature is not one in RSA PKCS #1 v1.5 with SHA-256 by the key of %q; check the key and its certificate",
			k.Certificate.Subject.CommonName)
	}
	return signedData{
		Version: 1, Digests: []pkix.AlgorithmIdentifier{withSHA256}, Content: content,
		Certificates: tagged(0, k.Certificate.Raw), Signers: []signerInfo{signer},
	}, nil
}

// vouches reports whether a certificate's key has signed attributes that name the message.
func (s signerInfo) vouches(message []byte, certificate *x509.Certificate) bool {
	want := der(digestAttribute(message), "")
	attributes, err := asn1.MarshalWithParams(s.Attributes, "set")
	return err == nil && certificate.CheckSignature(x509.SHA256WithRSA, attributes, s.Signature) == nil &&
		slices.ContainsFunc(s.Attributes, func(a attribute) bool { return bytes.Equal(der(a, ""), want) })
}
