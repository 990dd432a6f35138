//go:build e2e

// Standin plays the programs of a node that a namespace cannot run. It is the one that it is called
// as. As init it is the machine's first process, and also its systemd, containerd and kubelet.
package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

func main() {
	if err := runAs(filepath.Base(os.Args[0]), os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runAs(program string, args []string) error {
	switch program {
	case "init":
		return boot(args)
	case "systemctl", "crictl":
		return askInit(program, args)
	case "ctr":
		return ctr(args)
	case "journalctl":
		return journalctl(args)
	case "helm":
		log, err := openJournal("helm")
		if err == nil {
			_, err = fmt.Fprintln(log, args)
		}
		return err
	case "kubelet":
		if !slices.Equal(args, []string{"--version"}) {
			return errors.New("only init runs the kubelet")
		}
		image, err := readImage()
		fmt.Println("Kubernetes", image.Versions["kubernetes"])
		return err
	}
	return fmt.Errorf("%s is here only for kubeadm's preflight to find", program)
}
