package ledger

import (
	"context"

	"github.com/imgctl/imgctl/firstboot/internal/kube"
)

const vanishedPrefix = "vanished."

// MarkVanished records whose name was freed without an order.
func (l Ledger) MarkVanished(ctx context.Context, h Holder) error {
	_, version, err := read[Holder](ctx, l, vanishedPrefix+h.Name)
	if err != nil {
		return err
	}
	return write(ctx, l, kube.Metadata{Name: vanishedPrefix + h.Name, ResourceVersion: version}, h)
}

// Vanished returns the last holder of a name that was freed without an order, if there is one.
func (l Ledger) Vanished(ctx context.Context, name string) (h Holder, found bool, err error) {
	h, version, err := read[Holder](ctx, l, vanishedPrefix+name)
	return h, version != "", err
}

// ForgetVanished undoes MarkVanished.
func (l Ledger) ForgetVanished(ctx context.Context, name string) error {
	return l.api.Delete(ctx, configMapsPath+"/"+vanishedPrefix+name)
}
