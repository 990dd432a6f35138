package signing

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"
	"github.com/google/uuid"

	"github.com/imgctl/imgctl/internal/disk/secureboot"
	"github.com/imgctl/imgctl/internal/invalid"
)

const (
	// keyBits is the one size that the UEFI specification makes all firmware take.
	keyBits  = 2048
	keyYears = 30
)

// Request says which keys to make.
type Request struct {
	// Dir must be missing or empty.
	Dir string
	// Name starts each certificate's common name.
	Name string
	// DBCertificate is the file of a key that is kept elsewhere. Without it, one is made.
	DBCertificate string
	// AlsoTrust holds files of certificates that firmware is to trust, and updates are not.
	AlsoTrust []string
}

// Generate writes PK, KEK and db, and the files that enrol them. The folder appears whole or not at all.
func Generate(request Request) error {
	if entries, err := os.ReadDir(request.Dir); len(entries) > 0 || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return invalid.Errorf("%s is not an empty folder, and keys are never overwritten; name another with -o", request.Dir)
	}
	files, err := request.files()
	if err != nil {
		return err
	}
	dir, err := filepath.Abs(request.Dir)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(dir), 0o755)
	}
	if err != nil {
		return err
	}
	// A link says which disk the keys belong on.
	if info, err := os.Lstat(dir); err == nil && info.Mode().Type() == fs.ModeSymlink {
		if dir, err = filepath.EvalSymlinks(dir); err != nil {
			return invalid.Errorf("%s is a link that leads nowhere; make its folder, or name another with -o", request.Dir)
		}
	}
	staging, err := os.MkdirTemp(filepath.Dir(dir), ".imgctl-keys")
	if err != nil {
		return err
	}
	defer os.RemoveAll(staging)
	for name, data := range files {
		if err := renameio.WriteFile(filepath.Join(staging, name), data, 0o600, renameio.WithTempDir(staging)); err != nil {
			return err
		}
	}
	_ = os.Remove(dir) // It is empty, or else the rename fails.
	return os.Rename(staging, dir)
}

func (r Request) files() (map[string][]byte, error) {
	files, now := map[string][]byte{".gitignore": []byte("*" + keySuffix + "\n")}, time.Now()
	keys, values := map[string]secureboot.Key{}, map[string][]*x509.Certificate{}
	for _, name := range variables {
		var err error
		if name == secureboot.DB && r.DBCertificate != "" {
			values[name], err = readSigners(r.DBCertificate)
		} else {
			keys[name], files[name+keySuffix], err = newKey(r.Name+" "+name, now)
			values[name] = []*x509.Certificate{keys[name].Certificate}
		}
		if err != nil {
			return nil, err
		}
		for _, certificate := range values[name] {
			files[name+certificateSuffix] = append(files[name+certificateSuffix], pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Raw})...)
		}
	}
	for _, path := range r.AlsoTrust {
		more, err := readCertificates(path)
		if err != nil {
			return nil, err
		}
		values[secureboot.DB] = append(values[secureboot.DB], more...)
	}
	owner := uuid.New()
	for name, by := range map[string]string{secureboot.PK: secureboot.PK, secureboot.KEK: secureboot.PK, secureboot.DB: secureboot.KEK} {
		files[name+listSuffix] = secureboot.SignatureLists(owner, values[name]...)
		var err error
		if files[name+authSuffix], err = keys[by].SignVariable(name, files[name+listSuffix], now); err != nil {
			return nil, err
		}
	}
	return files, nil
}

func newKey(name string, now time.Time) (key secureboot.Key, keyPEM []byte, err error) {
	private, err := rsa.GenerateKey(rand.Reader, keyBits)
	if err != nil {
		return key, nil, err
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, NotBefore: now.AddDate(-1, 0, 0), NotAfter: now.AddDate(keyYears, 0, 0),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
	}
	certificate, certificateErr := x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)
	encoded, keyErr := x509.MarshalPKCS8PrivateKey(private)
	if err := errors.Join(certificateErr, keyErr); err != nil {
		return key, nil, fmt.Errorf("make the key %q: %w", name, err)
	}
	key.Signer = private
	key.Certificate, err = x509.ParseCertificate(certificate)
	return key, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: encoded}), err
}
