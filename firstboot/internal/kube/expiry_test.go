package kube

import (
	"encoding/base64"
	"maps"
	"testing"

	"github.com/imgctl/imgctl/firstboot/internal/host"
	"github.com/imgctl/imgctl/internal/pki"
)

func TestExpiriesReadsEveryFormAndNamesWhoRenews(t *testing.T) {
	ca, err := pki.NewCA("kubernetes")
	if err != nil {
		t.Fatal(err)
	}
	root, cert := host.Root(t.TempDir()), string(ca.CertPEM())
	for path, text := range map[string]string{
		PKIDir + "/ca.crt": cert, PKIDir + "/apiserver.crt": cert, PKIDir + "/etcd/peer.crt": "damaged",
		KubeletCurrentPath: string(ca.KeyPEM()) + cert,
		KubeletConfigPath:  "users:\n- user:\n    client-certificate-data: " + base64.StdEncoding.EncodeToString(ca.CertPEM()),
	} {
		if err := root.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for controlPlane, want := range map[bool]map[string]string{
		false: {PKIDir + "/ca.crt": "", KubeletCurrentPath: ByKubelet},
		true:  {PKIDir + "/ca.crt": "", KubeletCurrentPath: ByKubelet, PKIDir + "/apiserver.crt": ByFirstbootd, KubeletConfigPath: ByFirstbootd},
	} {
		got := map[string]string{}
		for _, expiry := range Expiries(root, controlPlane) {
			if got[expiry.Name] = expiry.RenewedBy; expiry.Left <= 0 || expiry.NotAfter.IsZero() {
				t.Errorf("got %+v", expiry)
			}
		}
		if !maps.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}
