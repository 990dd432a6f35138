package manifests

import "fmt"

type encryptionConfiguration struct {
	typeMeta
	Resources []encryptedResources `json:"resources"`
}

type encryptedResources struct {
	Resources []string             `json:"resources"`
	Providers []encryptionProvider `json:"providers"`
}

type encryptionProvider struct {
	Secretbox *secretbox `json:"secretbox,omitempty"`
	Identity  *struct{}  `json:"identity,omitempty"`
}

type secretbox struct {
	Keys []namedKey `json:"keys"`
}

type namedKey struct {
	Name   string `json:"name"`
	Secret []byte `json:"secret"`
}

func encryptionFiles(n Node) ([]File, error) {
	if apiServerFlags(n.Config).value("encryption-provider-config") != EncryptionConfigPath {
		return nil, nil
	}
	if len(n.EncryptionKey) != EncryptionKeySize {
		return nil, fmt.Errorf("a control plane needs an encryption key of %d bytes, and this one has %d", EncryptionKeySize, len(n.EncryptionKey))
	}
	return yamlFile(EncryptionConfigPath, encryptionConfiguration{
		typeMeta: typeMeta{"apiserver.config.k8s.io/v1", "EncryptionConfiguration"},
		Resources: []encryptedResources{{
			Resources: []string{"secrets"},
			Providers: []encryptionProvider{
				// aescbc does not authenticate, and aesgcm needs a new key every 200,000 writes.
				{Secretbox: &secretbox{Keys: []namedKey{{Name: "key1", Secret: n.EncryptionKey}}}},
				// This reads what was stored before encryption was on.
				{Identity: &struct{}{}},
			},
		}},
	})
}
