// Package backup is the form of a cluster's backup: a tar of a description with the cluster's keys,
// and then a snapshot of etcd. imgctl encrypts it before it reaches a file.
package backup

import (
	"archive/tar"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"
)

const (
	apiVersion      = "imgctl/v1"
	kind            = "Backup"
	descriptionName = "backup.json"
	snapshotName    = "snapshot.db"
	maxDescription  = 1 << 20
)

// Description says what a snapshot is of. Fields are only ever added.
type Description struct {
	APIVersion string    `json:"apiVersion"`
	Kind       string    `json:"kind"`
	Cluster    string    `json:"cluster"`
	ClusterID  string    `json:"clusterID"`
	Taken      time.Time `json:"taken"`
	Kubernetes string    `json:"kubernetes"`
	Etcd       string    `json:"etcd"`
	// Fixed holds the settings that cannot differ within a cluster.
	Fixed map[string]string `json:"fixed"`
	// Oldest is the oldest generation of credentials that was not revoked.
	Oldest int `json:"oldest"`
	// Keys holds the files that control planes share, by path.
	Keys map[string][]byte `json:"keys"`
}

// Write writes an archive with size bytes of snapshot.
func Write(w io.Writer, d Description, snapshot io.Reader, size int64) error {
	d.APIVersion, d.Kind = apiVersion, kind
	text, err := json.Marshal(d)
	if err != nil {
		return err
	}
	archive := tar.NewWriter(w)
	begin := func(name string, size int64) error {
		return archive.WriteHeader(&tar.Header{Name: name, Mode: 0o600, Size: size, ModTime: d.Taken})
	}
	if err := begin(descriptionName, int64(len(text))); err != nil {
		return err
	}
	if _, err := archive.Write(text); err != nil {
		return err
	}
	if err := begin(snapshotName, size); err != nil {
		return err
	}
	if _, err := io.Copy(archive, snapshot); err != nil {
		return err
	}
	return archive.Close()
}

// Read returns an archive's description, and a reader of its snapshot that fails if that is cut short.
func Read(r io.Reader) (d Description, snapshot io.Reader, err error) {
	archive := tar.NewReader(r)
	if err := expect(archive, descriptionName); err != nil {
		return d, nil, err
	}
	// The decoder's own error could quote a key.
	if json.NewDecoder(io.LimitReader(archive, maxDescription)).Decode(&d) != nil || d.Kind != kind {
		return Description{}, nil, errors.New("its description is damaged; use another backup")
	}
	if d.APIVersion != apiVersion {
		return Description{}, nil, fmt.Errorf("it is not of version %s; use the imgctl that wrote it, or a newer one", apiVersion)
	}
	return d, archive, expect(archive, snapshotName)
}

func expect(archive *tar.Reader, name string) error {
	header, err := archive.Next()
	if err != nil {
		return fmt.Errorf("read %s in the backup: %w", name, err)
	}
	if header.Name != name {
		return fmt.Errorf("it lacks %s, so it is not from `imgctl etcd snapshot`", name)
	}
	return nil
}
