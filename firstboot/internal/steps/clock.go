package steps

import (
	"bytes"
	"context"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/imgctl/imgctl/manifests"
)

const (
	syncedPath = "/run/systemd/timesync/synchronized"
	syncLimit  = 5 * time.Minute
	syncChance = 10 * time.Second
)

// clock makes sure of the time before certificates are dated by it.
func (n *Node) clock(ctx context.Context) error {
	if err := n.setTimeServers(ctx); err != nil {
		return err
	}
	// Once they are dated, a time server that is down must not keep a rebooted node from being ready.
	known := n.Store.Get()
	dated := known.IsDone(formed) || known.IsDone(admitted)
	if n.Config.Time.WaitForSync && (!dated || n.moving() && !known.IsDone(filesMoved)) {
		if err := n.Progress.Await(ctx, syncLimit, n.synced); err != nil {
			return err
		}
	}
	// A correction that comes just after the certificates would leave them not yet valid, or near
	// their end. A site without a time server loses only this moment.
	if !dated && n.Root.Exists(path.Dir(syncedPath)) {
		_ = n.Progress.Await(ctx, syncChance, func() (string, error) {
			if n.Root.Exists(syncedPath) {
				return "", nil
			}
			return "a time server, briefly", nil
		})
	}
	if now := time.Now(); now.Before(n.NotBefore) {
		n.Progress.Note(fmt.Sprintf("the clock says %s, before this image was made; moving it to %s, which may still be early: set the firmware's clock, or time.servers",
			stamp(now), stamp(n.NotBefore)))
		if err := n.System.SetClock(n.NotBefore); err != nil {
			return fmt.Errorf("set the clock: %w", err)
		}
	}
	return nil
}

func (n *Node) setTimeServers(ctx context.Context) error {
	file, wanted := manifests.TimeSync(n.Config)
	if old, _ := n.Root.ReadFile(file.Path); !wanted || bytes.Equal(old, file.Data) {
		return nil
	}
	if err := n.Root.WriteFile(file.Path, file.Data, file.Mode); err != nil {
		return err
	}
	// The service may be masked, which matters only to a node that waits for it.
	if _, err := n.System.Run(ctx, "systemctl", "try-restart", "systemd-timesyncd.service"); err != nil {
		n.Progress.Note("time.servers is not in use: " + err.Error())
	}
	return nil
}

func (n *Node) synced() (string, error) {
	if n.Root.Exists(syncedPath) {
		return "", nil
	}
	source := "a time server"
	if len(n.Config.Time.Servers) > 0 {
		source = strings.Join(n.Config.Time.Servers, " or ")
	}
	return source + " to set the clock; where there is none, set time.waitForSync: false", nil
}

func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }
