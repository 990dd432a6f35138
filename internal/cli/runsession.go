package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"github.com/imgctl/imgctl/internal/check"
	"github.com/imgctl/imgctl/internal/localcluster"
	"github.com/imgctl/imgctl/internal/pki"
	"github.com/imgctl/imgctl/internal/vm"
)

const (
	stepPrefix = "imgctl: "
	// The disk is discarded anyway, so a slow shutdown is cut short.
	powerOffTimeout = time.Minute
)

// runSession is the life of the machine that `imgctl run` boots.
type runSession struct {
	*runFlags
	cmd      *cobra.Command
	operator pki.Credential
	start    time.Time
}

func (s *runSession) readCredentials(clusterFile string) (err error) {
	s.machine.Ignition, s.operator, err = localcluster.Credentials(clusterFile)
	return err
}

func (s *runSession) say(line string) {
	s.cmd.PrintErrf("[%4.0fs] %s\n", time.Since(s.start).Seconds(), line)
}

func (s *runSession) boot(host vm.Host) error {
	s.start = time.Now()
	s.machine.Hostname = "cp1"
	s.machine.Console = func(line string) {
		// A login prompt may stand before the message.
		if _, message, ok := strings.Cut(line, stepPrefix); s.verbose {
			s.say(line)
		} else if ok {
			s.say(message)
		}
	}
	node, err := localcluster.Start(s.cmd.Context(), host, s.machine, s.operator)
	if err != nil {
		return err
	}
	network := "with access to this machine's network"
	if s.machine.Offline {
		network = "cut off from the network"
	}
	s.say(fmt.Sprintf("booting %s (%s), %s", s.machine.Image, node.Accel, network))
	if kvm, err := os.Open("/dev/kvm"); errors.Is(err, os.ErrPermission) {
		s.say("/dev/kvm is closed to you; join the group kvm to run at full speed")
	} else if err == nil {
		_ = kvm.Close()
	}
	err = s.use(node)
	node.Kill()

	log := filepath.Join(s.output, vm.ConsoleLogName)
	if os.Rename(filepath.Join(s.machine.Dir, vm.ConsoleLogName), log) == nil && err != nil {
		return fmt.Errorf("%w\nThe machine's console is in %s", err, log)
	}
	return err
}

func (s *runSession) use(node *localcluster.Node) error {
	ctx, cancel := context.WithTimeoutCause(s.cmd.Context(), s.timeout, fmt.Errorf("--timeout %s has passed", s.timeout))
	defer cancel()
	kubeconfig, err := node.WaitReady(ctx)
	if err != nil {
		return err
	}
	path, err := filepath.Abs(filepath.Join(s.machine.Dir, "kubeconfig"))
	if err == nil {
		err = os.WriteFile(path, kubeconfig, 0o600)
	}
	if err != nil {
		return err
	}
	if !s.check {
		return s.keepRunning(node, path)
	}
	_, err = check.Run(ctx, kubeconfig, check.Options{
		Timeout: s.timeout,
		Report:  func(result check.Result) { fmt.Fprintln(s.cmd.OutOrStdout(), result) },
		Waiting: func(name, reason string) { s.say("check " + name + ": " + reason) },
	})
	s.say("powering off")
	ctx, cancel = context.WithTimeout(s.cmd.Context(), powerOffTimeout)
	defer cancel()
	_ = node.PowerOff(ctx) // The machine has ended either way.
	return err
}

func (s *runSession) keepRunning(node *localcluster.Node, kubeconfig string) error {
	fmt.Fprintf(s.cmd.OutOrStdout(), "export KUBECONFIG=%s\n", shellescape.Quote(kubeconfig))
	s.cmd.PrintErrln("The cluster is ready. In another terminal, paste the line above and use kubectl, or run\n" +
		"`imgctl check --kubeconfig \"$KUBECONFIG\"`. Ctrl-C discards the cluster.")
	<-node.Done()
	if errors.Is(s.cmd.Context().Err(), context.Canceled) {
		return nil
	}
	return node.Err()
}
