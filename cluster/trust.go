package cluster

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/imgctl/imgctl/internal/yamlfile"
)

const notPEM = "holds no PEM certificate; convert a binary one with `openssl x509 -inform der -in FILE`"

// trustedCAs returns each certificate once, as PEM with nothing around it.
func (l loader) trustedCAs(refs []string) (out []string) {
	for i, ref := range refs {
		field := yamlfile.Index("trustedCAs", i)
		if strings.Contains(ref, "-----BEGIN") {
			l.doc.Faultf(field, "must be a file's path; save the certificate in a file, and name that")
			continue
		}
		text, err := yamlfile.ReadText(l.locate(ref))
		if _, cannotOpen := errors.AsType[*fs.PathError](err); cannotOpen {
			l.doc.Faultf(field, "%s", unreadable(ref, err))
			continue
		} else if err != nil {
			l.doc.Faultf(field, "%v; if the certificate is binary, convert it with `openssl x509 -inform der -in FILE`", err)
			continue
		}
		certificates, err := parseCertificates(text)
		if err != nil {
			l.doc.Faultf(field, "%s %v", yamlfile.Quote(ref), err)
		}
		for _, certificate := range certificates {
			subject := yamlfile.Quote(certificate.Subject.String())
			if now := time.Now(); now.After(certificate.NotAfter) {
				l.doc.Faultf(field, "the certificate of %s expired on %s; replace or remove it", subject, certificate.NotAfter.Format(time.DateOnly))
			} else if now.Before(certificate.NotBefore) {
				l.doc.Warnf(field, "the certificate of %s is not valid until %s", subject, certificate.NotBefore.Format(time.DateOnly))
			}
			if encoded := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Raw})); !slices.Contains(out, encoded) {
				out = append(out, encoded)
			}
		}
	}
	return out
}

func parseCertificates(text string) (certificates []*x509.Certificate, err error) {
	for block, rest := pem.Decode([]byte(text)); block != nil; block, rest = pem.Decode(rest) {
		if block.Type != "CERTIFICATE" {
			return nil, fmt.Errorf("holds a block of the type %s; keep only certificates in it", yamlfile.Quote(block.Type))
		}
		certificate, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return nil, fmt.Errorf("holds a certificate that cannot be read (%w); export it again", err)
		}
		certificates = append(certificates, certificate)
	}
	// The decoder passes over a damaged block in silence.
	switch begun := strings.Count(text, "-----BEGIN"); {
	case begun == 0:
		return nil, errors.New(notPEM)
	case begun != len(certificates):
		return nil, errors.New("holds a certificate that is cut short, indented or damaged; copy it again")
	}
	return certificates, nil
}

// sshKeys never quotes an entry, which may be the private key by mistake.
func (l loader) sshKeys(lines []string) (out []string) {
	for i, line := range lines {
		key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(line))
		switch field := yamlfile.Index("sshKeys", i); {
		case strings.Contains(line, "PRIVATE KEY"):
			l.doc.Faultf(field, "is a private key; remove it, and give the line in its .pub file")
		case strings.ContainsAny(line, "\r\n\x00"):
			l.doc.Faultf(field, "has several lines; give each key an entry of its own, on one line")
		case err != nil:
			l.doc.Faultf(field, "is not a public key; give the whole line in the .pub file, such as `ssh-ed25519 AAAA... name`")
		case key.Type() == "ssh-dss":
			l.doc.Faultf(field, "is a DSA key, which sshd no longer takes; make one with `ssh-keygen -t ed25519`")
		case !slices.Contains(out, line):
			out = append(out, line)
		}
	}
	return out
}
