package cluster

import (
	"fmt"

	"github.com/imgctl/imgctl/internal/invalid"
	"github.com/imgctl/imgctl/internal/pki"
)

// recovery makes no key, as a copy of the folder that was given less would then get one of its own.
func (s *Secrets) recovery() (pki.Recovery, error) {
	identity, err := s.ReadBackupKey()
	if err != nil {
		return pki.Recovery{}, fmt.Errorf("%w\nThe recovery keys of state.encryption come from it. If the folder never had one, make it with `age-keygen -o`", err)
	}
	return pki.NewRecovery([]byte(identity.String()))
}

// RecoveryKey returns the key of the encrypted state partition that has a code.
func (s *Secrets) RecoveryKey(code string) (string, error) {
	recovery, err := s.recovery()
	if err != nil {
		return "", err
	}
	key, err := recovery.Key(code)
	if err != nil {
		return "", invalid.Errorf("%w; compare it with the console, and check -f", err)
	}
	return key, nil
}
