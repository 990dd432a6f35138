// Package check tests a cluster from outside, through its API server alone and with baked images
// only.
package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// DefaultTimeout leaves room for an emulated machine, whose first pod takes many minutes to start.
const DefaultTimeout = 30 * time.Minute

const (
	pollEvery = 2 * time.Second
	// probeShare is the part of the timeout that each check gets once the pods run, so that one
	// that fails does not leave the others without time.
	probeShare = 4
)

// Options tunes Run. Its functions are called one at a time.
type Options struct {
	// Timeout bounds the whole run. Zero means DefaultTimeout.
	Timeout time.Duration
	// Report, if set, gets each result as soon as it is known.
	Report func(Result)
	// Waiting, if set, is told whenever the reason changes why a check has not yet passed.
	Waiting func(check, reason string)
}

// Outcome is how a check ended.
type Outcome string

// The outcomes.
const (
	Passed Outcome = "passed"
	Failed Outcome = "failed"
	// Skipped is for a check that does not apply, or that an earlier failure left without meaning.
	Skipped Outcome = "skipped"
)

// Result is the result of one check.
type Result struct {
	Name    string  `json:"name"`
	Outcome Outcome `json:"outcome"`
	// Detail says what was seen, or why the check failed or was skipped.
	Detail string `json:"detail"`
}

// String gives the result as a line for people.
func (r Result) String() string { return fmt.Sprintf("%-7s %-14s %s", r.Outcome, r.Name, r.Detail) }

// ErrFailed is wrapped by Run's error when a check failed.
var ErrFailed = errors.New("the cluster failed its checks")

// skip is the error of a check that does not apply.
type skip string

func (s skip) Error() string { return string(s) }

// final is an error that waiting cannot cure.
type final struct{ error }

// run is one run of the checks.
type run struct {
	api     *client
	options Options
	current string

	nodes      []corev1.Node
	probeImage string
	namespace  string
	service    serviceAddress
}

// Run runs every check, in a namespace that it deletes afterwards. The error is nil only if none failed.
func Run(ctx context.Context, kubeconfig []byte, options Options) ([]Result, error) {
	api, err := newClient(kubeconfig)
	if err != nil {
		return nil, err
	}
	return runChecks(ctx, api, options)
}

func runChecks(parent context.Context, api *client, options Options) (results []Result, err error) {
	options.Timeout = cmp.Or(options.Timeout, DefaultTimeout)
	r := &run{api: api, options: options}
	ctx, cancel := context.WithTimeout(parent, options.Timeout)
	defer cancel()
	defer func() { err = errors.Join(err, r.cleanUp(context.WithoutCancel(parent))) }()

	var failed []string
	var blocker string
	for _, c := range []struct {
		name string
		run  func(context.Context) (string, error)
		// needed is set if the later checks depend on this one.
		needed bool
	}{
		{"nodes", r.nodesReady, true},
		{"no-kube-proxy", r.noKubeProxy, false},
		{"pods", r.startPods, true},
		{"dns", r.dns, false},
		{"cluster-ip", r.clusterIP, false},
		{"node-port", r.nodePort, false},
		{"cross-node", r.crossNode, false},
		{"network-policy", r.networkPolicy, false},
	} {
		result := Result{Name: c.name, Outcome: Skipped, Detail: "needs the " + blocker + " check to pass"}
		if blocker == "" {
			r.current = c.name
			detail, err := c.run(ctx)
			result = newResult(c.name, detail, err)
		}
		// A deadline of the caller is a timeout like ours, and still gets its reasons.
		if errors.Is(parent.Err(), context.Canceled) {
			return results, parent.Err()
		}
		if result.Outcome == Failed {
			failed = append(failed, c.name)
			if c.needed {
				blocker = c.name
			}
		}
		results = append(results, result)
		if options.Report != nil {
			options.Report(result)
		}
	}
	if len(failed) > 0 {
		return results, fmt.Errorf("%w: %s", ErrFailed, strings.Join(failed, ", "))
	}
	return results, nil
}

func newResult(name, detail string, err error) Result {
	if _, ok := errors.AsType[skip](err); ok {
		return Result{Name: name, Outcome: Skipped, Detail: err.Error()}
	}
	if err != nil {
		return Result{Name: name, Outcome: Failed, Detail: err.Error()}
	}
	return Result{Name: name, Outcome: Passed, Detail: detail}
}

// eventually tries until try passes or ctx ends. It then gives the last real reason, not the deadline.
func (r *run) eventually(ctx context.Context, try func() error) error {
	reason := "no time was left; give a longer timeout"
	for ctx.Err() == nil {
		err := try()
		if _, isFinal := errors.AsType[final](err); err == nil || isFinal {
			return err
		}
		if ctx.Err() == nil && err.Error() != reason {
			reason = err.Error()
			if r.options.Waiting != nil {
				r.options.Waiting(r.current, reason)
			}
		}
		select {
		case <-ctx.Done():
		case <-time.After(pollEvery):
		}
	}
	return errors.New("timed out: " + reason)
}
