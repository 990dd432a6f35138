package ledger

import (
	"context"
	"time"

	"github.com/imgctl/imgctl/firstboot/internal/kube"
)

const turnName = "turn"

// Turn is the right to restart the cluster's nodes.
type Turn struct {
	Holder string    `json:"holder"`
	What   string    `json:"what"`
	Until  time.Time `json:"until"`
	// Version is that of the ConfigMap.
	Version string `json:"-"`
}

// Turn returns the last that was taken, which may have ended.
func (l Ledger) Turn(ctx context.Context) (Turn, error) {
	turn, version, err := read[Turn](ctx, l, turnName)
	turn.Version = version
	return turn, err
}

// PutTurn returns kube.ErrConflict unless the turn is still as t.Version says.
func (l Ledger) PutTurn(ctx context.Context, t Turn) error {
	return write(ctx, l, kube.Metadata{Name: turnName, ResourceVersion: t.Version}, t)
}
