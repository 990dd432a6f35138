// Package signing keeps the folder of Secure Boot keys, and signs with the key that it names.
package signing

import (
	"bytes"
	"context"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/opencontainers/go-digest"

	"github.com/imgctl/imgctl/internal/disk/secureboot"
	"github.com/imgctl/imgctl/internal/invalid"
)

const (
	keySuffix         = ".key"
	certificateSuffix = ".crt"
	listSuffix        = ".esl"
	authSuffix        = ".auth"
	derSuffix         = ".cer"
)

var variables = []string{secureboot.PK, secureboot.KEK, secureboot.DB}

// Keys is what a build takes from the folder. Its zero value signs nothing.
type Keys struct {
	// Signer is the SHA-256 of the signing certificate.
	Signer string
	// Trusts holds the certificates, in DER, that may sign the next image.
	Trusts [][]byte
	// Enrolment holds PK.auth, db.cer and their kin, by name. It is empty if the folder has no .auth file.
	Enrolment map[string][]byte

	key secureboot.Key
}

// Load reads the folder. With a command, it needs no private key.
func Load(ctx context.Context, dir, command string) (keys Keys, err error) {
	if dir == "" {
		if command != "" {
			err = invalid.Errorf("--sign-command needs --keys, a folder with the certificate of its key as db.crt")
		}
		return keys, err
	}
	stem := filepath.Join(dir, secureboot.DB)
	signers, err := readSigners(stem + certificateSuffix)
	if err != nil {
		return keys, err
	}
	for _, certificate := range signers {
		keys.Trusts = append(keys.Trusts, certificate.Raw)
	}
	keys.Signer = digest.FromBytes(signers[0].Raw).Encoded()
	keys.key = secureboot.Key{Certificate: signers[0], Signer: commandSigner{ctx, command, signers[0].PublicKey}}
	if command == "" {
		pair, err := tls.LoadX509KeyPair(stem+certificateSuffix, stem+keySuffix)
		if err != nil {
			return keys, invalid.Errorf("%s is not the key of db.crt's first certificate (%w); put that there, in PEM and with no passphrase, or use --sign-command", stem+keySuffix, err)
		}
		keys.key.Signer = pair.PrivateKey.(*rsa.PrivateKey) // It matches a certificate for RSA.
	}
	keys.Enrolment, err = readEnrolment(dir, signers[0])
	return keys, err
}

// Sign returns an EFI program with a signature, or as it is if there are no keys.
func (k Keys) Sign(program []byte) ([]byte, error) {
	if k.Signer == "" {
		return program, nil
	}
	return k.key.SignProgram(program)
}

func readEnrolment(dir string, signer *x509.Certificate) (map[string][]byte, error) {
	files := map[string][]byte{}
	var lacking error
	for _, name := range variables {
		auth, err := os.ReadFile(filepath.Join(dir, name+authSuffix))
		if errors.Is(err, fs.ErrNotExist) {
			lacking = invalid.Errorf("%w; restore it, or remove the other .auth files to build without enrolment files", err)
			continue
		}
		if err != nil {
			return nil, err
		}
		files[name+authSuffix] = auth
		if certificates, err := readCertificates(filepath.Join(dir, name+certificateSuffix)); err == nil {
			files[name+derSuffix] = certificates[0].Raw
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	switch {
	case len(files) == 0:
		return nil, nil
	case lacking == nil && !bytes.Contains(files[secureboot.DB+authSuffix], signer.Raw):
		return nil, invalid.Errorf("db.auth in %s lacks db.crt's first certificate, so a machine that enrolled it would not boot the image; use the files of one `imgctl keys`", dir)
	}
	return files, lacking
}

// readCertificates takes PEM or DER.
func readCertificates(path string) ([]*x509.Certificate, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, invalid.Errorf("%w; name a certificate's file, or a folder from `imgctl keys`", err)
	}
	var encoded []byte
	for block, rest := pem.Decode(bytes.TrimPrefix(data, []byte("\ufeff"))); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			encoded = append(encoded, block.Bytes...)
		}
	}
	if encoded == nil {
		encoded = data
	}
	certificates, err := x509.ParseCertificates(encoded)
	if err != nil || len(certificates) == 0 {
		return nil, invalid.Errorf("%s holds no certificate; give one in PEM or DER", path)
	}
	return certificates, nil
}

func readSigners(path string) ([]*x509.Certificate, error) {
	certificates, err := readCertificates(path)
	for _, certificate := range certificates {
		if certificate.PublicKeyAlgorithm != x509.RSA {
			return nil, invalid.Errorf("%s has a certificate for %s, which firmware does not take; use a key for RSA with %d bits", path, certificate.PublicKeyAlgorithm, keyBits)
		}
	}
	return certificates, err
}
