package vm

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// startTimeout bounds QEMU's own start, which takes well under a second on an idle host.
const startTimeout = time.Minute

// Start boots a machine. It runs until the guest powers off, it is stopped, ctx ends, or this
// process does.
func Start(ctx context.Context, host Host, cfg Config) (*Machine, error) {
	cfg, err := cfg.resolve()
	if err != nil {
		return nil, err
	}
	if len(host.QEMU) == 0 {
		return nil, errors.New("no QEMU to run the virtual machine with")
	}
	lock, err := lockDir(cfg.Dir)
	if err != nil {
		return nil, err
	}
	m, err := launch(ctx, host, cfg, lock)
	if err != nil {
		return nil, errors.Join(err, removeIgnition(cfg.Dir), lock.Unlock())
	}
	if err := m.handshake(ctx, cfg); err != nil {
		if errors.Is(err, errMonitorClosed) {
			m.awaitExit(startTimeout)
		}
		m.Kill()
		if m.err != nil {
			return nil, m.err
		}
		return nil, fmt.Errorf("starting QEMU: %w", err)
	}
	go m.watch(ctx)
	return m, nil
}

// launch starts QEMU with the guest paused. If it succeeds, the machine releases the lock.
func launch(ctx context.Context, host Host, cfg Config, lock *flock.Flock) (*Machine, error) {
	if err := prepareDir(host, cfg); err != nil {
		return nil, err
	}
	log, err := os.OpenFile(filepath.Join(cfg.Dir, ConsoleLogName), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	monitor, qemuEnd, err := newMonitor()
	if err != nil {
		return nil, errors.Join(err, log.Close())
	}
	defer func() { _ = qemuEnd.Close() }()
	var cables []*os.File
	if cfg.Switch != nil {
		if cables, err = cfg.Switch.plug(); err != nil {
			return nil, errors.Join(err, log.Close())
		}
		defer closeAll(cables)
	}
	if cfg.TPM != "" {
		socket, err := startTPM(ctx, cfg.TPM)
		if err != nil {
			return nil, errors.Join(err, log.Close())
		}
		defer socket.Close()
		cables = append(cables, socket)
	}

	ctx, stop := context.WithCancelCause(ctx)
	m := &Machine{
		Accel:   host.accel(cfg.Slowdown),
		dir:     cfg.Dir,
		monitor: monitor,
		stop:    stop,
		done:    make(chan struct{}),
	}
	if cfg.DebugShell {
		m.shellTurn = make(chan struct{}, 1)
	}
	var stderr strings.Builder
	output := &console{log: log, line: cfg.Console}
	args := commandLine(host, cfg, m.Accel)
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = cfg.Dir, append(os.Environ(), host.Env...), processAttributes()
	cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = output, &stderr, append([]*os.File{qemuEnd}, cables...)
	if cfg.Keyboard != nil {
		cmd.Stdin = cfg.Keyboard
	}

	started := make(chan error)
	go func() {
		// The parent-death signal follows the thread, so this one must outlive QEMU.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err != nil {
			return
		}
		err = exitError(cmd.Wait(), context.Cause(ctx), stderr.String())
		stop(nil)
		output.flush()
		m.err = errors.Join(err, log.Close(), removeIgnition(cfg.Dir), lock.Unlock())
		close(m.done)
	}()
	if err := <-started; err != nil {
		stop(nil)
		return nil, errors.Join(fmt.Errorf("starting QEMU: %w", err), log.Close())
	}
	return m, nil
}

// exitError says why QEMU ended. cause is why this process killed it, if it did.
func exitError(waitErr, cause error, stderr string) error {
	var err error
	switch {
	case waitErr == nil, errors.Is(cause, errPowerCut):
		return nil
	case cause != nil:
		err = cause
	default:
		err = fmt.Errorf("QEMU failed: %w", waitErr)
	}
	if stderr = strings.TrimSpace(stderr); stderr != "" {
		return fmt.Errorf("%w\n%s", err, stderr)
	}
	return err
}

// handshake learns the forwarded ports and lets the guest run.
func (m *Machine) handshake(ctx context.Context, cfg Config) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	_, err := m.monitor.call(ctx, "qmp_capabilities", nil)
	if err != nil {
		return err
	}
	if m.addrs, err = m.monitor.forwards(ctx); err != nil {
		return err
	}
	for _, port := range cfg.Forward {
		if m.addrs[port] == "" {
			return fmt.Errorf("it does not say where it forwards port %d from", port)
		}
	}
	if err := removeIgnition(cfg.Dir); err != nil {
		return err
	}
	_, err = m.monitor.call(ctx, "cont", nil)
	return err
}

// awaitExit lets a failing QEMU finish, so that its own error is the one reported.
func (m *Machine) awaitExit(limit time.Duration) {
	select {
	case <-m.done:
	case <-time.After(limit):
	}
}
