package ledger

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/imgctl/imgctl/firstboot/internal/kube"
	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/internal/nodeconfig"
)

const (
	currentName    = "settings"
	revisionPrefix = "settings."
	packedKey      = "json.gz"
	// maxPacked is what Kubernetes lets a Secret hold.
	maxPacked = 1 << 20
)

// Current returns the revision of each settings key, and the version of that list.
func (l Ledger) Current(ctx context.Context) (revisions map[string]string, version string, err error) {
	return read[map[string]string](ctx, l, currentName)
}

// PutCurrent returns kube.ErrConflict unless the list is still at version.
func (l Ledger) PutCurrent(ctx context.Context, revisions map[string]string, version string) error {
	return write(ctx, l, kube.Metadata{Name: currentName, ResourceVersion: version}, revisions)
}

// Settings returns those of a revision.
func (l Ledger) Settings(ctx context.Context, revision string) (settings nodeconfig.Settings, err error) {
	object, err := kube.Get[secret](ctx, l.api, l.objectPath(secretsPath, revisionPrefix+revision))
	if err != nil {
		return settings, err
	}
	// The parsers' own errors may quote a password.
	unpacked, err := gzip.NewReader(bytes.NewReader(object.Data[packedKey]))
	if err != nil || json.NewDecoder(io.LimitReader(unpacked, nodeapi.MaxSettings)).Decode(&settings) != nil {
		return settings, fmt.Errorf("the Secret %s/%s is damaged; delete it, and run `imgctl apply`", Namespace, object.Metadata.Name)
	}
	return settings, nil
}

// PutSettings stores settings under their revision, and reports whether the ledger lacked them.
func (l Ledger) PutSettings(ctx context.Context, revision string, settings nodeconfig.Settings, dryRun bool) (lacked bool, err error) {
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	if err := errors.Join(json.NewEncoder(packer).Encode(settings), packer.Close()); err != nil {
		return false, err
	}
	if packed.Len() > maxPacked {
		return false, nodeapi.Errorf(nodeapi.CodeInvalid, "a node's settings take %d KiB compressed, and the cluster can store %d; bake the large files with the profile", packed.Len()>>10, maxPacked>>10)
	}
	old, err := kube.Get[secret](ctx, l.api, l.objectPath(secretsPath, revisionPrefix+revision))
	if err != nil && !errors.Is(err, kube.ErrNotFound) {
		return false, err
	}
	if lacked = !bytes.Equal(old.Data[packedKey], packed.Bytes()); !lacked || dryRun {
		return lacked, nil
	}
	metadata := kube.Metadata{Name: revisionPrefix + revision, ResourceVersion: old.Metadata.ResourceVersion}
	return true, put(ctx, l, secretsPath, metadata, secret{Metadata: metadata, Data: map[string][]byte{packedKey: packed.Bytes()}})
}

// Revisions lists those that are stored.
func (l Ledger) Revisions(ctx context.Context) (revisions []string, err error) {
	err = kube.EachMetadata(ctx, l.api, secretsPath, func(m kube.Metadata) {
		if revision, ok := strings.CutPrefix(m.Name, revisionPrefix); ok {
			revisions = append(revisions, revision)
		}
	})
	return revisions, err
}

// DropSettings removes a revision.
func (l Ledger) DropSettings(ctx context.Context, revision string) error {
	return l.api.Delete(ctx, secretsPath+"/"+revisionPrefix+revision)
}
