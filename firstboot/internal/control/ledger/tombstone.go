package ledger

import (
	"context"
	"errors"

	"github.com/imgctl/imgctl/firstboot/internal/kube"
)

// A tombstone goes by the machine and not by the name, so that a successor's claim leaves it be.
const (
	tombstonePrefix = "removed."
	freedLabel      = "imgctl/freed-name"
)

// Bar records that a machine was removed on an order.
func (l Ledger) Bar(ctx context.Context, h Holder) error {
	err := write(ctx, l, kube.Metadata{Name: tombstonePrefix + h.MachineID, Labels: map[string]string{freedLabel: h.Name}}, h)
	if errors.Is(err, kube.ErrConflict) {
		return nil
	}
	return err
}

// IsBarred reports whether a machine was removed on an order.
func (l Ledger) IsBarred(ctx context.Context, machineID string) (bool, error) {
	_, version, err := read[Holder](ctx, l, tombstonePrefix+machineID)
	return version != "", err
}

// WasFreed reports whether an order has ever removed a holder of the name.
func (l Ledger) WasFreed(ctx context.Context, name string) (freed bool, err error) {
	err = l.each(ctx, freedLabel+"="+name, func(configMap) { freed = true })
	return freed, err
}
