package upstream

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"

	"github.com/distribution/reference"
	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"github.com/opencontainers/go-digest"
)

func platform(arch string) v1.Platform { return v1.Platform{OS: "linux", Architecture: arch} }

// source is where an image is read from.
type source struct {
	at         url.URL
	arch       string
	repository name.Repository
	// named is the reference's tag or digest there.
	named name.Reference
}

func (s Store) source(image string) (from source, err error) {
	named, err := reference.ParseDockerRef(image)
	if err != nil {
		return from, err
	}
	from.arch = s.Arch
	from.at = s.Mirrors.repository(reference.Domain(named), reference.Path(named))
	var options []name.Option
	if from.at.Scheme == "http" {
		options = append(options, name.Insecure)
	}
	registry, err := name.NewRegistry(from.at.Host, options...)
	from.repository = registry.Repo(from.at.Path[1:])
	switch named := named.(type) {
	case reference.Digested:
		from.named = from.repository.Digest(named.Digest().String())
	case reference.Tagged:
		from.named = from.repository.Tag(named.Tag())
	}
	return from, err
}

func (from source) options(ctx context.Context) []remote.Option {
	return []remote.Option{
		remote.WithContext(ctx), remote.WithPlatform(platform(from.arch)), remote.WithAuthFromKeychain(authn.DefaultKeychain), remote.WithTransport(from),
	}
}

// RoundTrip keeps the library from falling back to plain HTTP, as it would for a private address.
func (from source) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Scheme == "http" && request.URL.Host == from.at.Host && from.at.Scheme != "http" {
		return nil, errors.New("plain HTTP is used only for a --registry-mirror that starts with http://")
	}
	return remote.DefaultTransport.RoundTrip(request)
}

func (from source) explain(image string, err error) error {
	cure := "Check the network and the proxy variables, or name a mirror with --registry-mirror"
	if refusal, ok := errors.AsType[*transport.Error](err); ok {
		switch refusal.StatusCode {
		case http.StatusNotFound:
			cure = "Check its name and version, and that --registry-mirror serves it"
		case http.StatusUnauthorized, http.StatusForbidden:
			cure = "Check its name. If it is private, log in with `docker login " + from.at.Host + "`"
		}
	}
	return fmt.Errorf("the image %s cannot be read from %s:\n%w\n%s", image, from.at.Host, err, cure)
}

// PinImage returns the digest of the manifest that a reference leads to on a node.
func (s Store) PinImage(ctx context.Context, image string) (string, error) {
	from, err := s.source(image)
	if err != nil {
		return "", err
	}
	found, err := remote.Image(from.named, from.options(ctx)...)
	var manifest []byte
	if err == nil {
		manifest, err = found.RawManifest()
	}
	if err != nil {
		return "", from.explain(image, err)
	}
	pin := digest.FromBytes(manifest)
	if _, err := s.Cache.Blob(ctx, pin.Encoded(), func(path string) error { return os.WriteFile(path, manifest, 0o644) }); err != nil {
		return "", err
	}
	// An image that no build could bake is refused now.
	_, err = s.Image(ctx, image, pin.String())
	return pin.String(), err
}
