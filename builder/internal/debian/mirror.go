// Package debian resolves, downloads and unpacks Debian packages without running any of their code.
package debian

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/imgctl/imgctl/builder/internal/fetch"
)

// The two archives that packages come from.
const (
	MainArchive     = "debian"
	SecurityArchive = "debian-security"
)

const defaultSnapshot = "https://snapshot.debian.org/archive"

// Mirrors says where archives are read from.
type Mirrors struct {
	// URLs is keyed by archive. An archive without one is read from the snapshot service.
	URLs map[string]string
	// Snapshot serves every archive as it was at any date. Empty means that it is not used.
	Snapshot string
	Client   fetch.Client
}

// FindMirrors takes the given mirror, else IMGCTL_MIRROR, else what the host's apt uses.
func FindMirrors(mirror string, apt AptSettings) (Mirrors, error) {
	mirrors := Mirrors{URLs: apt.Mirrors, Snapshot: strings.TrimRight(cmp.Or(os.Getenv("IMGCTL_SNAPSHOT"), defaultSnapshot), "/")}
	if mirrors.Snapshot == "off" {
		mirrors.Snapshot = ""
	}
	if mirror = strings.TrimRight(cmp.Or(mirror, os.Getenv("IMGCTL_MIRROR")), "/"); mirror != "" {
		if !isHTTP(mirror) {
			return Mirrors{}, errors.New("the Debian mirror is not an http or https URL: give one like https://mirror.example.com/debian")
		}
		mirrors.URLs = map[string]string{MainArchive: mirror, SecurityArchive: mirror + "-security"}
	}
	if security := strings.TrimRight(os.Getenv("IMGCTL_SECURITY_MIRROR"), "/"); security != "" {
		if !isHTTP(security) {
			return Mirrors{}, errors.New("IMGCTL_SECURITY_MIRROR is not an http or https URL: give one like https://mirror.example.com/debian-security")
		}
		mirrors.URLs = map[string]string{MainArchive: mirrors.URLs[MainArchive], SecurityArchive: security}
	}
	return mirrors, nil
}

func isHTTP(address string) bool {
	parsed, err := url.Parse(address)
	return err == nil && parsed.Host != "" && (parsed.Scheme == "http" || parsed.Scheme == "https")
}

// bases lists where to look for an archive's files as of date, in order.
func (m Mirrors) bases(archive string, date time.Time) []string {
	var bases []string
	if mirror := m.URLs[archive]; mirror != "" {
		bases = append(bases, mirror)
	}
	if m.Snapshot != "" {
		bases = append(bases, m.Snapshot+"/"+archive+"/"+date.UTC().Format("20060102T150405Z"))
	}
	return bases
}

// download takes the file, whose URL is relative, from the first base that has it. Wrong bytes are
// not passed over: a mirror that serves them must be noticed.
func (m Mirrors) download(ctx context.Context, bases []string, file fetch.File, path string, advance func(int64)) error {
	if len(bases) == 0 {
		return errors.New("no Debian mirror is known: pass --mirror, or unset IMGCTL_SNAPSHOT")
	}
	var failures []error
	for _, base := range bases {
		at := file
		at.URL = base + "/" + file.URL
		err := m.Client.Download(ctx, at, path, advance)
		if _, local := errors.AsType[*os.PathError](err); err == nil || local || errors.Is(err, fetch.ErrMismatch) || ctx.Err() != nil {
			return err
		}
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}
