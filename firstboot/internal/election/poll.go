package election

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/internal/nodeconfig"
)

// reply is a control plane's fresh answer or, if err is set, the lack of one.
type reply struct {
	nodeapi.Answer
	host      string
	machineID string
	err       error
}

// survey asks every peer and the endpoint. It binds nobody.
func (e *Elector) survey(ctx context.Context, v view) []reply {
	hosts := v.others(nil)
	if endpoint := e.settings.Endpoint; endpoint != "" && endpoint != v.own && !slices.Contains(hosts, endpoint) {
		hosts = append(hosts, endpoint)
	}
	return e.poll(ctx, hosts)
}

func (e *Elector) poll(ctx context.Context, hosts []string) []reply {
	ctx, cancel := context.WithTimeout(ctx, askLimit)
	defer cancel()
	replies := make([]reply, len(hosts))
	e.inParallel(len(hosts), func(i int) { replies[i] = e.ask(ctx, hosts[i]) })
	return replies
}

func (e *Elector) ask(ctx context.Context, host string) reply {
	question := nodeapi.Question{Nonce: rand.Text()}
	answer, machineID, err := e.world.Ask(ctx, host, question)
	switch {
	case err != nil:
	case answer.Nonce != question.Nonce:
		err = errors.New("it answered another question")
	case machineID == "":
		err = errors.New("it has no identity yet")
	case answer.Role != string(nodeconfig.ControlPlane):
		err = fmt.Errorf("its role is %q; boot it with the control planes' config", answer.Role)
	default:
		return reply{Answer: answer, host: host, machineID: machineID}
	}
	return reply{host: host, err: err}
}

// members returns one reply of each machine that records a cluster.
func members(replies []reply) []reply {
	var found []reply
	for _, r := range replies {
		if r.ClusterID != "" && !slices.ContainsFunc(found, func(f reply) bool { return f.machineID == r.machineID }) {
			found = append(found, r)
		}
	}
	return found
}

// objections says why the replies do not let a cluster be founded, or nothing if they do.
func (e *Elector) objections(v view, skipped []string, replies []reply) string {
	needed := v.others(skipped)
	var reasons []string
	for i, r := range replies {
		if !slices.Contains(needed, r.host) {
			continue
		}
		if reason := e.objection(v, r, replies[:i]); reason != "" {
			reasons = append(reasons, reason)
		}
	}
	if peers := len(needed) + 1; len(members(replies)) == 0 && e.enough(peers-len(reasons), peers) {
		return ""
	}
	return strings.Join(reasons, "; ")
}

func (e *Elector) objection(v view, r reply, earlier []reply) string {
	const oneEach = "list each machine once, and never copy a disk that has booted"
	if slices.Contains(v.aliases, r.host) {
		if r.machineID == e.machineID {
			return ""
		}
		return fmt.Sprintf("this machine's entry, %s, also leads to %s, where it does not answer (give the name one machine's addresses)", v.own, r.host)
	}
	twin := slices.IndexFunc(earlier, func(other reply) bool { return other.machineID == r.machineID })
	switch {
	case r.err != nil:
		return r.host + " is silent (" + r.err.Error() + ")"
	case r.ClusterID != "":
		return r.host + " is a member of a cluster"
	case r.machineID == e.machineID:
		return fmt.Sprintf("%s shares an identity with this machine (%s)", r.host, oneEach)
	case twin >= 0:
		return fmt.Sprintf("%s shares an identity with %s (%s)", r.host, earlier[twin].host, oneEach)
	case r.Busy:
		return r.host + " is busy founding or joining"
	case len(r.Peers) == 0:
		return r.host + " does not find itself on a peer list yet (its own status says why)"
	case !slices.Equal(r.Peers, v.Entries):
		return fmt.Sprintf("%s has another peer list, %v, than this machine, %v (boot all control planes with the same config)", r.host, r.Peers, v.Entries)
	}
	return ""
}
