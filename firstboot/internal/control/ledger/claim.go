package ledger

import (
	"context"
	"encoding/hex"
	"errors"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/imgctl/imgctl/firstboot/internal/kube"
	"github.com/imgctl/imgctl/internal/pki"
)

const (
	claimPrefix = "node."
	// These labels let the API server find a claim, so that no join reads them all.
	roleLabel    = "imgctl/role"
	machineLabel = "imgctl/machine-id"
	addressLabel = "imgctl/address-"
)

// Holder is a machine that holds a name.
type Holder struct {
	Name      string       `json:"name"`
	Role      pki.Role     `json:"role"`
	Pool      string       `json:"pool,omitempty"`
	MachineID string       `json:"machineID"`
	Addresses []netip.Addr `json:"addresses"`
	// Entry is a control plane's entry in the peer list. It is empty while there is no list.
	Entry string `json:"entry,omitempty"`
}

// IsAt reports whether the holder has any of addrs.
func (h Holder) IsAt(addrs []netip.Addr) bool {
	return slices.ContainsFunc(addrs, func(addr netip.Addr) bool { return slices.Contains(h.Addresses, addr) })
}

// Claim binds a name to a machine.
type Claim struct {
	Holder
	// Since is when this machine got the name.
	Since       time.Time         `json:"since"`
	Kubernetes  string            `json:"kubernetes"`
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
	RemoveAfter time.Duration     `json:"removeAfter,omitempty"`
	// Former holds the first address of each earlier holder of Entry, until this one votes in etcd.
	Former []netip.Addr `json:"former,omitempty"`

	// Version is that of the ConfigMap. It is empty if nobody holds the name.
	Version string `json:"-"`
}

// Exists reports whether the claim was read from the ledger.
func (c Claim) Exists() bool { return c.Version != "" }

// Claim returns the claim to a name, or one that does not exist.
func (l Ledger) Claim(ctx context.Context, name string) (Claim, error) {
	claim, version, err := read[Claim](ctx, l, claimPrefix+name)
	claim.Version = version
	return claim, err
}

// Claims returns all claims, by name.
func (l Ledger) Claims(ctx context.Context) ([]Claim, error) { return l.claims(ctx, roleLabel) }

// ControlPlanes returns the claims of control planes.
func (l Ledger) ControlPlanes(ctx context.Context) ([]Claim, error) {
	return l.claims(ctx, roleLabel+"="+string(pki.ControlPlane))
}

// ClaimsOf returns the claims of a machine.
func (l Ledger) ClaimsOf(ctx context.Context, machineID string) ([]Claim, error) {
	return l.claims(ctx, machineLabel+"="+machineID)
}

// ClaimsAt returns the claims that list an address.
func (l Ledger) ClaimsAt(ctx context.Context, addr netip.Addr) ([]Claim, error) {
	return l.claims(ctx, labelOf(addr))
}

// labelOf is hexadecimal because a label cannot hold a colon.
func labelOf(addr netip.Addr) string { return addressLabel + hex.EncodeToString(addr.AsSlice()) }

func (l Ledger) claims(ctx context.Context, selector string) ([]Claim, error) {
	var claims []Claim
	var damage error
	err := l.each(ctx, selector, func(object configMap) {
		claim, err := decode[Claim](object)
		if err == nil && len(claim.Addresses) == 0 {
			err = errors.New("the ConfigMap " + Namespace + "/" + object.Metadata.Name + " lists no address; restore or delete it")
		}
		if err != nil {
			damage = err
			return
		}
		claim.Version = object.Metadata.ResourceVersion
		claims = append(claims, claim)
	})
	slices.SortFunc(claims, func(a, b Claim) int { return strings.Compare(a.Name, b.Name) })
	return claims, errors.Join(err, damage)
}

// Put writes a claim. It returns kube.ErrConflict unless the name is still as c.Version says.
func (l Ledger) Put(ctx context.Context, c Claim) error {
	labels := map[string]string{roleLabel: string(c.Role), machineLabel: c.MachineID}
	for _, addr := range c.Addresses {
		labels[labelOf(addr)] = ""
	}
	return write(ctx, l, kube.Metadata{Name: claimPrefix + c.Name, ResourceVersion: c.Version, Labels: labels}, c)
}

// Release frees a name. It returns kube.ErrConflict if the claim has changed since it was read.
func (l Ledger) Release(ctx context.Context, c Claim) error {
	return l.api.DeleteIf(ctx, configMapsPath+"/"+claimPrefix+c.Name, kube.Preconditions{ResourceVersion: c.Version})
}
