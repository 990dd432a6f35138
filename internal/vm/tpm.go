package vm

import (
	"context"
	"fmt"
	"os"
	"os/exec"
)

func tpmArgs(cfg Config) []string {
	if cfg.TPM == "" {
		return nil
	}
	// The socket follows the monitor's, and a switch's two.
	descriptor := "4"
	if cfg.Switch != nil {
		descriptor = "6"
	}
	return []string{"-chardev", "socket,id=tpm,fd=" + descriptor, "-tpmdev", "emulator,id=tpm,chardev=tpm", "-device", "tpm-tis,tpmdev=tpm"}
}

// startTPM runs swtpm until the returned socket is closed everywhere.
func startTPM(ctx context.Context, dir string) (*os.File, error) {
	ours, theirs, err := socketFiles()
	if err != nil {
		return nil, err
	}
	defer ours.Close()
	swtpm := exec.CommandContext(ctx, "swtpm", "socket", "--tpm2", "--tpmstate", "dir=.", "--ctrl", "type=unixio,clientfd=3", "--terminate")
	swtpm.Dir, swtpm.ExtraFiles = dir, []*os.File{ours}
	if err := swtpm.Start(); err != nil {
		_ = theirs.Close()
		return nil, fmt.Errorf("a TPM needs swtpm: %w", err)
	}
	go func() { _ = swtpm.Wait() }()
	return theirs, nil
}
