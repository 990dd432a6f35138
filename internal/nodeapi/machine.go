package nodeapi

// The operator's calls that concern the machine that gets them.
const (
	// LogsPath answers the POST of a LogsRequest with redacted lines of text.
	LogsPath = "/v1/logs"
	// SupportPath answers GET with a gzipped tar of redacted logs, settings and state.
	SupportPath = "/v1/support-bundle"
	// RefreshPath answers POST with the Status after the node has fetched the cluster's Record.
	RefreshPath = "/v1/refresh"
	// PowerPath answers the POST of a PowerOrder with an Outcome.
	PowerPath = "/v1/power"
)

// LogsRequest picks a log.
type LogsRequest struct {
	// Source is a unit, a static pod or "kernel". Empty means firstbootd.
	Source string `json:"source,omitempty"`
	// Lines is how many of the last lines to send. Zero means 200.
	Lines  int  `json:"lines,omitempty"`
	Follow bool `json:"follow,omitempty"`
}

// PowerOrder reboots a machine.
type PowerOrder struct {
	// MachineID keeps the order from reaching another machine that has taken the address.
	MachineID string `json:"machineID"`
	// Reset empties the state partition on the way. A member must have been removed first.
	Reset  bool `json:"reset,omitempty"`
	DryRun bool `json:"dryRun,omitempty"`
}
