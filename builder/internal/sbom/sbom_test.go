package sbom

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/internal/sbomtest"
)

func TestDocumentsAreValidAndHaveTheRightPurls(t *testing.T) {
	sum, host := strings.Repeat("a", 64), []string{imagemeta.InHost}
	bill := Bill{Image: imagemeta.Image{Profile: "p", Arch: "arm64", Date: time.Unix(1e9, 0)}, RootHash: sum, Debian: "13"}
	var purls []string
	for purl, ingredient := range map[string]imagemeta.Ingredient{
		"pkg:deb/debian/libstdc%2B%2B6@1:14.2%2Bb1?arch=arm64&distro=debian-13&upstream=gcc-14": {
			Kind: imagemeta.Package, Name: "libstdc++6", Version: "1:14.2+b1", SHA256: sum, From: "pool/main/g/gcc-14/libstdc++6_14.2+b1_arm64.deb", In: host,
		},
		"pkg:deb/debian/netbase@6.5?arch=all&distro=debian-13": {Kind: imagemeta.Package, Name: "netbase", Version: "6.5", From: "pool/main/n/netbase/netbase_6.5_all.deb", In: host},
		"pkg:golang/go.etcd.io/etcd/server/v3@v3.6.1":          {Kind: imagemeta.Module, Name: "go.etcd.io/etcd/server/v3", Version: "v3.6.1", In: []string{"quay.io/org/app"}},
		"pkg:golang/stdlib@1.27.3":                             {Kind: imagemeta.Module, Name: "stdlib", Version: "1.27.3", In: host},
		"pkg:oci/app@sha256:" + sum + "?arch=arm64&repository_url=quay.io%2Forg%2Fapp&tag=1": {
			Kind: imagemeta.ContainerImage, Name: "quay.io/org/app", Version: "1", SHA256: sum, In: host,
		},
		"pkg:generic/a%20b?checksum=sha256:" + sum + "&download_url=https:%2F%2Ffiles.test%2Fa": {
			Kind: imagemeta.Download, Name: "/usr/bin/a b", SHA256: sum, From: "https://files.test/a", In: host,
		},
	} {
		bill.Ingredients, purls = append(bill.Ingredients, ingredient), append(purls, `"`+purl+`"`)
	}
	cyclone, cycloneErr := bill.CycloneDX()
	spdx, spdxErr := bill.SPDX()
	provenance, err := bill.Provenance(Build{Profile: []byte(`{"name": "p"}`), Lock: sum, Inputs: bill.Ingredients}, []imagemeta.File{{Name: "p.raw", SHA256: sum}})
	if err := errors.Join(cycloneErr, spdxErr, err); err != nil {
		t.Fatal(err)
	}
	sbomtest.CycloneDX(t, cyclone)
	if read := sbomtest.SPDX(t, spdx); len(read.Relationships) != 1+len(purls) {
		t.Errorf("%d relationships for %d ingredients", len(read.Relationships), len(purls))
	}
	if subjects := sbomtest.Provenance(t, provenance); subjects["p.raw"] != sum {
		t.Errorf("the subjects are %v", subjects)
	}
	for _, document := range [][]byte{cyclone, spdx, provenance} {
		for _, purl := range purls {
			if !strings.Contains(strings.ReplaceAll(string(document), `\u0026`, "&"), purl) {
				t.Fatalf("%s is missing from %s", purl, document)
			}
		}
	}
}
