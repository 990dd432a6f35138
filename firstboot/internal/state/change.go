package state

import (
	"time"

	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/internal/nodeapi"
)

// Change is an order that has been taken. Its Failure is set when it is given up, before it is undone.
type Change struct {
	nodeapi.Change
	Limit    time.Duration `json:"limit"`
	RootHash string        `json:"rootHash,omitempty"`
	Restore  string        `json:"restore,omitempty"`
	Oldest   int           `json:"oldest,omitempty"`
	// Excused names the components that were unhealthy before it.
	Excused []string `json:"excused,omitempty"`
	// Begun is set once the machine is as the order asks, and only its health is in question.
	Begun bool `json:"begun,omitempty"`
	// BootID names the boot in which the machine last set out for the other slot, and Retreating that it did so to undo the change.
	BootID     string `json:"bootID,omitempty"`
	Retreating bool   `json:"retreating,omitempty"`
	// Before is what an undo goes back to.
	Before struct {
		RootHash         string `json:"rootHash,omitempty"`
		ControlPlaneFrom string `json:"controlPlaneFrom,omitempty"`
		HeldEtcd         *Etcd  `json:"heldEtcd,omitempty"`
		Member           bool   `json:"member,omitempty"`
	} `json:"before"`
}

// Etcd is an image of etcd.
type Etcd struct {
	Container imagemeta.Container `json:"container"`
	Version   string              `json:"version"`
}
