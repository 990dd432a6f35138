package operate

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"time"

	"github.com/imgctl/imgctl/internal/invalid"
	"github.com/imgctl/imgctl/internal/nodeapi"
)

// RestoreOptions says where a backup is restored.
type RestoreOptions struct {
	// Node is the control plane that starts from the backup. Empty means the first.
	Node string
	// Without lists peers that stay off until they are wiped.
	Without []string
	// Timeout is how long each control plane is waited for.
	Timeout time.Duration
}

// Restore brings the cluster back from a backup. It takes no turn, as there may be no cluster to give one.
func (c *Cluster) Restore(ctx context.Context, path string, options RestoreOptions, change Change) error {
	if c.file == nil {
		return c.fileErr
	}
	file, err := os.Open(path)
	if err != nil {
		return invalid.Errorf("%w; name a file from `imgctl etcd snapshot`", err)
	}
	defer func() { _ = file.Close() }()
	b, err := c.readBackupFile(file)
	if err != nil {
		return err
	}
	nodes, err := c.findControlPlanes(ctx, options.Without)
	if err != nil {
		return err
	}
	chosen := nodes[0]
	if options.Node != "" {
		var ok bool
		if chosen, ok = c.answersFor(ctx, nodes, options.Node); !ok {
			return invalid.Errorf("--node %s is none of the control planes that answer: %s", options.Node, names(nodes))
		}
	}
	others := where(nodes, func(n *member) bool { return n != chosen })

	var plan nodeapi.Outcome
	addPhase(&plan, "set aside etcd's data and the cluster's keys", nodes)
	plan.Actions = append(plan.Actions, fmt.Sprintf("start %s from the backup of %s", chosen, describeBackup(b.Description)))
	addPhase(&plan, "join it", others)
	if agreed, err := c.agree(ctx, change, plan, restoreQuestion(nodes, options.Without)); !agreed {
		return err
	}
	r := &rollout{Cluster: c, pace: Pace{HealthTimeout: options.Timeout, Timeout: options.Timeout}}
	if err := r.restore(ctx, b, chosen, others); err != nil {
		return err
	}
	c.resultf("Restored %s. Run `imgctl status --wait` to see the workers follow, and then `imgctl apply` for what %s has gained since.",
		describeBackup(b.Description), c.file.Path)
	return nil
}

func restoreQuestion(nodes []*member, without []string) string {
	question := "Restore the backup? No control plane that answers holds a cluster's data."
	if members := where(nodes, (*member).isMember); len(members) > 0 {
		question = fmt.Sprintf("Restore the backup? The data of %s is set aside, and the cluster loses all that has changed since the backup.", names(members))
	}
	if len(without) > 0 {
		question += fmt.Sprintf(" You promise that %s stays off until it is wiped.", list(without))
	}
	return question
}

func (r *rollout) restore(ctx context.Context, b backupFile, chosen *member, others []*member) error {
	forget := nodeapi.ChangeOrder{Kind: nodeapi.ChangeForget, Restore: rand.Text(), Oldest: max(r.oldest, b.Oldest)}
	restore := forget
	restore.Kind = nodeapi.ChangeRestore
	for _, n := range append([]*member{chosen}, others...) {
		if err := r.awaitWithin(ctx, n, r.awaitIdle); err != nil {
			return err
		}
	}
	r.notef("%s: sending the backup", chosen)
	if _, err := r.call(chosen.machine).SendBackup(ctx, b.writeTo); err != nil {
		return fmt.Errorf("%s did not take the backup, so nothing was changed: %w", chosen, err)
	}
	if err := r.check(ctx, chosen, restore); err != nil {
		return err
	}
	for _, n := range others {
		if err := r.check(ctx, n, forget); err != nil {
			return err
		}
	}
	for _, n := range others {
		r.notef("%s: setting its data aside", n)
		if err := r.change(ctx, n, forget); err != nil {
			return err
		}
	}
	r.notef("%s: starting from the backup", chosen)
	if err := r.change(ctx, chosen, restore); err != nil {
		return err
	}
	if err := r.restoreCredentials(ctx, chosen, restore.Oldest); err != nil {
		return fmt.Errorf("the cluster is restored, but lacks the newest credentials: %w; run `imgctl secrets rotate` and `imgctl secrets revoke`", err)
	}
	for _, n := range others {
		if err := r.awaitWithin(ctx, n, r.awaitReady); err != nil {
			return fmt.Errorf("the cluster is restored on %s and needs no second restore, but %w", chosen, err)
		}
	}
	return nil
}

func (r *rollout) awaitWithin(ctx context.Context, n *member, wait nodeWork) error {
	ctx, cancel := context.WithTimeout(ctx, r.pace.Timeout)
	defer cancel()
	return wait(ctx, n)
}

func (r *rollout) awaitIdle(ctx context.Context, n *member) error {
	return r.watch(ctx, n, func(status nodeapi.Status) (bool, error) { return status.Changing == nil, nil })
}

// restoreCredentials repeats the rotations and revocations that came after the backup.
func (r *rollout) restoreCredentials(ctx context.Context, n *member, oldest int) error {
	_, newest := r.secrets.Generations()
	credentials, err := r.newestCredentials()
	if err != nil {
		return err
	}
	_, err = r.throughAny(ctx, []machine{n.machine}, func(ctx context.Context, client *nodeapi.Client) (nodeapi.Outcome, error) {
		list, err := client.Nodes(ctx)
		if err != nil || list.Record.Generation >= newest && list.Record.Oldest >= oldest {
			return nodeapi.Outcome{}, err
		}
		var order nodeapi.CredentialsOrder
		if list.Record.Generation <= newest {
			order = credentials
		}
		order.Oldest = max(oldest, list.Record.Oldest)
		return client.SetCredentials(ctx, order)
	})
	return err
}
