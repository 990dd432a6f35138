package ledger

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/imgctl/imgctl/firstboot/internal/kube"
	"github.com/imgctl/imgctl/internal/nodeapi"
)

const (
	recordName      = "record"
	secretsPath     = namespacesPath + "/" + Namespace + "/secrets"
	credentialsName = "role-credentials"
)

// Record returns the Record and its version, which is empty if there is none.
func (l Ledger) Record(ctx context.Context) (record nodeapi.Record, version string, err error) {
	return read[nodeapi.Record](ctx, l, recordName)
}

// PutRecord writes the Record. It returns kube.ErrConflict unless that is still at version.
func (l Ledger) PutRecord(ctx context.Context, record nodeapi.Record, version string) error {
	return write(ctx, l, kube.Metadata{Name: recordName, ResourceVersion: version}, record)
}

// Credentials are the role credentials of one generation, which is zero if the cluster holds none.
type Credentials struct {
	Generation   int             `json:"generation"`
	ControlPlane nodeapi.KeyPair `json:"controlPlane"`
	Worker       nodeapi.KeyPair `json:"worker"`
	// Version is that of the Secret.
	Version string `json:"-"`
}

type secret struct {
	Metadata kube.Metadata     `json:"metadata"`
	Data     map[string][]byte `json:"data"`
}

// Credentials returns the newest role credentials that the cluster was handed.
func (l Ledger) Credentials(ctx context.Context) (Credentials, error) {
	object, err := kube.Get[secret](ctx, l.api, l.objectPath(secretsPath, credentialsName))
	if errors.Is(err, kube.ErrNotFound) {
		return Credentials{}, nil
	}
	if err != nil {
		return Credentials{}, err
	}
	held := Credentials{Version: object.Metadata.ResourceVersion}
	// The parser's own error may quote a key.
	if json.Unmarshal(object.Data[dataKey], &held) != nil {
		return Credentials{}, fmt.Errorf("the Secret %s/%s is damaged; delete it, and run `imgctl secrets rotate`", Namespace, credentialsName)
	}
	return held, nil
}

// PutCredentials writes them. It returns kube.ErrConflict unless the Secret is still as c.Version says.
func (l Ledger) PutCredentials(ctx context.Context, c Credentials) error {
	data, err := json.Marshal(c)
	if err != nil {
		return err
	}
	metadata := kube.Metadata{Name: credentialsName, ResourceVersion: c.Version}
	return put(ctx, l, secretsPath, metadata, secret{Metadata: metadata, Data: map[string][]byte{dataKey: data}})
}
