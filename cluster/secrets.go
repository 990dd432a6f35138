package cluster

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/imgctl/imgctl/internal/invalid"
	"github.com/imgctl/imgctl/internal/pki"
)

const (
	secretsDir  = "secrets"
	secretsKind = "Secrets"
	indexFile   = "secrets.json"
	caCertFile  = "ca.crt"
	caKeyFile   = "ca.key"

	restore = "restore the secrets folder from its backup"
)

// secretsIndex versions the folder. Files are named by generation, so a new generation can be
// written beside the old one and then take effect in one step, by replacing the index.
type secretsIndex struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Cluster    string `json:"cluster"`
	Generation int    `json:"generation"`
	// Oldest is the oldest generation that is not revoked. Zero means the first.
	Oldest int `json:"oldest,omitempty"`
}

func (i secretsIndex) certFile(role pki.Role) string {
	return fmt.Sprintf("%s.%d.crt", role, i.Generation)
}

func (i secretsIndex) keyFile(role pki.Role) string {
	return fmt.Sprintf("%s.%d.key", role, i.Generation)
}

// Secrets is a cluster's secrets folder. Each key is read when it is needed, and the CA's only by
// Rotate, so a copy of the folder may leave out those that its holder should not have.
type Secrets struct {
	dir   string
	index secretsIndex
}

// OpenSecrets opens the secrets folder beside a cluster file.
func OpenSecrets(clusterFile string) (*Secrets, error) {
	s := &Secrets{dir: filepath.Join(filepath.Dir(clusterFile), secretsDir)}
	if _, err := os.Stat(s.dir); errors.Is(err, fs.ErrNotExist) {
		return nil, invalid.Errorf("there is no folder %s; copy it from where `imgctl init` ran, since git ignores it. "+
			"For a new cluster, run `imgctl init` in an empty folder and take its secrets", s.dir)
	}
	if _, err := s.readIndex(); err != nil {
		return nil, err
	}
	return s, nil
}

// readIndex also returns the index as it stands, with the fields of newer releases.
func (s *Secrets) readIndex() ([]byte, error) {
	data, err := s.read(indexFile)
	if err != nil {
		return nil, err
	}
	var index secretsIndex
	path := filepath.Join(s.dir, indexFile)
	err = json.Unmarshal(data, &index)
	if index.Kind == secretsKind && index.APIVersion != apiVersion {
		return nil, invalid.Errorf("%s is not of version %s; use the imgctl that wrote it, or a newer one", path, apiVersion)
	}
	if err != nil || index.Kind != secretsKind || index.Cluster == "" || index.Generation < 1 || index.Oldest < 0 || index.Oldest > index.Generation {
		return nil, invalid.Errorf("%s is damaged; %s", path, restore)
	}
	s.index = index
	return data, nil
}

// Operator returns the credential with which imgctl calls the node API.
func (s *Secrets) Operator() (pki.Credential, error) { return s.RoleCredential(pki.Operator) }

// RoleCredential returns a role's credential of the newest generation.
func (s *Secrets) RoleCredential(role pki.Role) (pki.Credential, error) {
	ca, caErr := s.read(caCertFile)
	cert, certErr := s.read(s.index.certFile(role))
	key, keyErr := s.read(s.index.keyFile(role))
	if err := errors.Join(caErr, certErr, keyErr); err != nil {
		return pki.Credential{}, err
	}
	credential, err := pki.LoadCredential(ca, cert, key)
	if err != nil {
		return pki.Credential{}, invalid.Errorf("the %s credential in %s is unusable: %w; %s", role, s.dir, err, restore)
	}
	// A mixed-up file must not put the operator's key into a machine's user data.
	want := pki.Identity{Cluster: s.index.Cluster, Role: role, Generation: s.index.Generation}
	if got := credential.Identity(); got != want {
		return pki.Credential{}, invalid.Errorf("%s is for the %s, not the %s; %s", filepath.Join(s.dir, s.index.certFile(role)), got, want, restore)
	}
	return credential, nil
}

func (s *Secrets) read(name string) ([]byte, error) {
	data, err := os.ReadFile(filepath.Join(s.dir, name))
	switch {
	case errors.Is(err, fs.ErrPermission):
		return nil, invalid.Errorf("%w; run imgctl as the user who owns the secrets", err)
	case err != nil:
		return nil, invalid.Errorf("%w; %s", err, restore)
	}
	return data, nil
}

// newSecrets makes the files of a secrets folder. Credentials are issued here, once, so that an
// Ignition config is the same bytes whenever it is asked for.
func newSecrets(cluster string) ([]newFile, error) {
	ca, err := pki.NewCA(cluster)
	if err != nil {
		return nil, err
	}
	index := secretsIndex{APIVersion: apiVersion, Kind: secretsKind, Cluster: cluster, Generation: 1}
	indexJSON, err := json.MarshalIndent(index, "", "  ")
	if err != nil {
		return nil, fmt.Errorf("encode %s: %w", indexFile, err)
	}
	files := []newFile{{name: secretsDir, mode: fs.ModeDir | 0o700}}
	add := func(name string, data []byte) {
		files = append(files, newFile{name: filepath.Join(secretsDir, name), mode: 0o600, data: data})
	}
	add(".gitignore", []byte("*\n"))
	add(caCertFile, ca.CertPEM())
	add(caKeyFile, ca.KeyPEM())
	credentials, err := index.issue(ca)
	if err != nil {
		return nil, err
	}
	for _, file := range credentials {
		add(file.name, file.data)
	}
	backupKey, err := newBackupKey()
	if err != nil {
		return nil, err
	}
	add(backupKeyFile, backupKey)
	add(indexFile, append(indexJSON, '\n'))
	return files, nil
}

// issue makes the files of the index's generation, named from the secrets folder.
func (i secretsIndex) issue(ca pki.CA) (files []newFile, err error) {
	for _, role := range []pki.Role{pki.Operator, pki.ControlPlane, pki.Worker} {
		credential, err := ca.Issue(role, i.Generation)
		if err != nil {
			return nil, err
		}
		files = append(files, newFile{name: i.certFile(role), data: credential.CertPEM()}, newFile{name: i.keyFile(role), data: credential.KeyPEM()})
	}
	return files, nil
}
