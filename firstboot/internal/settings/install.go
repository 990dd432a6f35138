package settings

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/imgctl/imgctl/firstboot/internal/host"
	"github.com/imgctl/imgctl/firstboot/internal/hostsetup"
	"github.com/imgctl/imgctl/internal/nodeconfig"
)

// Install carries out the change that Prepare stored. After an error, part of it may be in place.
func Install(ctx context.Context, root host.Root, run Runner) error {
	p, err := readPlan(root, nextPath)
	if err != nil {
		return err
	}
	units := systemd{root, run}
	if err := units.stopUnits(ctx, p); err != nil {
		return err
	}
	if err := p.write(ctx, root, run); err != nil {
		return err
	}
	return errors.Join(units.startUnits(ctx, p), p.syncLinks(root))
}

// Undo returns to what Prepare found, as far as it can. A unit that fails may have done so before.
func Undo(ctx context.Context, root host.Root, run Runner) error {
	p, err := readPlan(root, previousPath)
	if err != nil {
		return err
	}
	units := systemd{root, run}
	_ = units.stopUnits(ctx, p)
	err = p.write(ctx, root, run)
	_ = units.startUnits(ctx, p)
	return errors.Join(err, p.syncLinks(root), ctx.Err())
}

// write goes on after an error, so that one file cannot keep a node from its old config.
func (p plan) write(ctx context.Context, root host.Root, run Runner) error {
	errs := []error{writePaths(root, p.Paths), p.writeConfig(root), hostsetup.Apply(root)}
	if p.Reload {
		_, err := run(ctx, "systemctl", "daemon-reload")
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// writeConfig writes the same bytes as an Ignition config does.
func (p plan) writeConfig(root host.Root) error {
	config, configErr := json.MarshalIndent(p.Config, "", "  ")
	secrets, secretsErr := json.Marshal(p.Secrets)
	if err := errors.Join(configErr, secretsErr); err != nil {
		return fmt.Errorf("encode the node config: %w", err)
	}
	if err := root.WriteFile(nodeconfig.Path, append(config, '\n'), 0o644); err != nil {
		return err
	}
	if p.Secrets.IsEmpty() {
		return remove(root.Path(nodeconfig.SecretsPath))
	}
	return root.WriteFile(nodeconfig.SecretsPath, append(secrets, '\n'), 0o600)
}

// syncLinks makes durable what systemctl has linked and unlinked.
func (p plan) syncLinks(root host.Root) error {
	if len(p.unitsTo(enable, disable)) == 0 || !root.Exists(localUnits) {
		return nil
	}
	return syncFilesystem(root.Path(localUnits))
}
