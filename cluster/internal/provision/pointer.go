package provision

import (
	"crypto/sha512"
	"errors"
	"fmt"
	"net/url"
	"slices"

	"github.com/coreos/ignition/v2/config/v3_5/types"
)

// Pointer returns a config that fetches full from source, and refuses any other bytes. It repeats
// the proxy and the CAs of settings, since the fetch needs them first.
func Pointer(settings types.Ignition, source string, full []byte) ([]byte, error) {
	parsed, err := url.Parse(source)
	if err != nil || parsed.Host == "" || !slices.Contains([]string{"https", "http", "tftp", "s3", "gs"}, parsed.Scheme) {
		return nil, errors.New("must be an https, http, tftp, s3 or gs URL, such as https://example.com/node.ign")
	}
	settings.Config.Replace = types.Resource{
		Source:       &source,
		Verification: types.Verification{Hash: new(fmt.Sprintf("sha512-%x", sha512.Sum512(full)))},
	}
	return encode(types.Config{Ignition: settings})
}
