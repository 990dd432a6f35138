package signing

import (
	"bytes"
	"context"
	"crypto"
	"fmt"
	"io"
	"os"
	"os/exec"
)

// commandSigner has a shell command turn a digest on its input into a signature on its output.
type commandSigner struct {
	// ctx is kept because crypto.Signer passes none.
	ctx     context.Context
	command string
	public  crypto.PublicKey
}

func (s commandSigner) Public() crypto.PublicKey { return s.public }

// Sign does not quote the command, which may hold a PIN.
func (s commandSigner) Sign(_ io.Reader, digest []byte, _ crypto.SignerOpts) ([]byte, error) {
	command := exec.CommandContext(s.ctx, "sh", "-c", s.command)
	command.Stdin, command.Stderr = bytes.NewReader(digest), os.Stderr
	signature, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("--sign-command failed: %w; it must read a SHA-256 digest and write the signature, both as raw bytes", err)
	}
	return signature, nil
}
