package debian

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/clearsign"

	"github.com/imgctl/imgctl/builder/internal/fetch"
)

var sha256Hex = regexp.MustCompile(`^[0-9a-f]{64}$`)

// release is a suite's InRelease file: the signed list of its indexes.
type release struct {
	block  *clearsign.Block
	fields map[string]string
}

func parseRelease(data []byte) (*release, error) {
	block, _ := clearsign.Decode(data)
	if block == nil {
		return nil, errors.New("it is not signed")
	}
	r := &release{block: block}
	err := readParagraphs(bytes.NewReader(block.Plaintext), func(fields map[string]string) {
		if r.fields == nil {
			r.fields = fields
		}
	})
	return r, err
}

// verify checks that a trusted key signed the release, for this suite and not long ago. Without
// the last two, a mirror could replay any release that Debian ever signed.
func (r *release) verify(keys openpgp.EntityList, suite string, now time.Time, ignoreExpiry bool) error {
	if _, err := r.block.VerifySignature(keys, nil); err != nil {
		return fmt.Errorf("bad archive signature (%w)", err)
	}
	if got := r.fields["Codename"]; got != suite {
		return fmt.Errorf("it describes the suite %q", got)
	}
	if until := r.fields["Valid-Until"]; until != "" && !ignoreExpiry {
		expiry, err := time.Parse(time.RFC1123, until)
		if err != nil {
			return err
		}
		if now.After(expiry) {
			return fmt.Errorf("it expired on %s, so the mirror is out of date or this machine's clock is wrong", until)
		}
	}
	return nil
}

// snapshotDate is a time at which the snapshot service held this release: it takes some hours to
// notice one, and a mirror may be days behind.
func (r *release) snapshotDate(now time.Time) time.Time {
	published, err := time.Parse(time.RFC1123, r.fields["Date"])
	if noticed := published.Add(24 * time.Hour).UTC(); err == nil && noticed.Before(now) {
		return noticed
	}
	return now
}

// index returns where an index lies below the suite's folder, and its digest.
func (r *release) index(name string) (fetch.File, bool) {
	for line := range strings.Lines(r.fields["SHA256"]) {
		if fields := strings.Fields(line); len(fields) == 3 && fields[2] == name {
			size, err := strconv.ParseInt(fields[1], 10, 64)
			return fetch.File{URL: name, Size: size, SHA256: fields[0]}, err == nil && sha256Hex.MatchString(fields[0])
		}
	}
	return fetch.File{}, false
}

// trustedKeys returns the keys in keyring that have one of the fingerprints.
func trustedKeys(keyring []byte, fingerprints []string) (openpgp.EntityList, error) {
	keys, err := openpgp.ReadKeyRing(bytes.NewReader(keyring))
	if err != nil {
		return nil, err
	}
	keys = slices.DeleteFunc(keys, func(key *openpgp.Entity) bool {
		return !slices.Contains(fingerprints, fmt.Sprintf("%X", key.PrimaryKey.Fingerprint))
	})
	if len(keys) == 0 {
		return nil, errors.New("it holds none of Debian's archive keys")
	}
	return keys, nil
}
