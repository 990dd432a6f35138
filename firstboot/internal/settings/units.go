package settings

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/imgctl/imgctl/firstboot/internal/host"
	"github.com/imgctl/imgctl/manifests"
)

// FailedUnits returns those that Install touched, and left running, and that systemd calls failed.
// One that it stopped may have failed before, which is a reason to remove it.
func FailedUnits(ctx context.Context, root host.Root, run Runner) (failed []string) {
	next, _ := readPlan(root, nextPath) // Without a plan, none was touched.
	units := slices.DeleteFunc(next.unitsTo(enable, restart, tryRestart), isTemplate)
	if len(units) == 0 {
		return nil
	}
	// It prints a state for each, and fails if none has.
	out, _ := run(ctx, "systemctl", append([]string{"is-failed", "--"}, units...)...)
	for i, state := range strings.Fields(string(out)) {
		if state == "failed" && i < len(units) {
			failed = append(failed, units[i])
		}
	}
	return failed
}

func (p plan) unitsTo(actions ...action) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(p.Units)), func(unit string) bool { return !slices.Contains(actions, p.Units[unit]) })
}

// systemd takes one unit at a time, so that a broken one does not hold back the rest.
type systemd struct {
	root host.Root
	run  Runner
}

func (s systemd) do(ctx context.Context, unit string, args ...string) error {
	_, err := s.run(ctx, "systemctl", append(args, "--", unit)...)
	return err
}

// ifThere is do for a unit that may not exist, as when a plan is repeated.
func (s systemd) ifThere(ctx context.Context, unit string, args ...string) error {
	if err := s.do(ctx, unit, args...); hasText(s.root, unit) {
		return err
	}
	return nil
}

func (s systemd) stopUnits(ctx context.Context, p plan) error {
	var errs []error
	for _, unit := range p.unitsTo(disable, stop) {
		switch disables := p.Units[unit] == disable; {
		case disables && isTemplate(unit):
			errs = append(errs, s.ifThere(ctx, unit, "disable"))
		case disables:
			errs = append(errs, s.ifThere(ctx, unit, "disable", "--now"))
		case !isTemplate(unit):
			errs = append(errs, s.ifThere(ctx, unit, "stop"))
		}
	}
	return errors.Join(errs...)
}

func (s systemd) startUnits(ctx context.Context, p plan) error {
	var errs []error
	for _, unit := range p.unitsTo(enable) {
		if !isTemplate(unit) {
			errs = append(errs, s.do(ctx, unit, "enable"))
		}
	}
	for _, unit := range slices.DeleteFunc(p.unitsTo(enable, restart, tryRestart), isTemplate) {
		if p.Units[unit] == tryRestart {
			errs = append(errs, s.ifThere(ctx, unit, "try-restart"))
		} else {
			errs = append(errs, s.do(ctx, unit, "restart"))
		}
	}
	if p.StartSSH {
		errs = append(errs, s.do(ctx, "ssh.service", "start", "--no-block"))
	}
	if file, _ := manifests.TimeSync(p.Config); p.Paths[file.Path].Kind != "" {
		errs = append(errs, s.do(ctx, "systemd-timesyncd.service", "try-restart"))
	}
	return errors.Join(errs...)
}
