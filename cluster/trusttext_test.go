package cluster

import "testing"

func TestATrustedCAThatIsNotTextSaysWhy(t *testing.T) {
	wantOneFault(t, map[string]string{
		"trustedCAs: latin1": "save the file as plain UTF-8; if the certificate is binary",
		"trustedCAs: cut":    "looks like UTF-16 but is cut short",
	}, "latin1", "# Z\xfcrich\n-----BEGIN CERTIFICATE-----\n", "cut", "\xff\xfe-\x00-")
}
