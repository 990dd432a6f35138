package programs

import (
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	enablePlugins = "enable-admission-plugins"

	leaseFlag = "leader-elect-lease-duration"
	renewFlag = "leader-elect-renew-deadline"
	retryFlag = "leader-elect-retry-period"
)

// flagSet holds a program's sound flags, and where each flag stands, sound or not.
type flagSet struct {
	Checker
	args   map[string][]string
	fields map[string]string
}

// check refuses what is wrong only for one program, or only along with another flag.
func (f flagSet) check() {
	switch f.Name {
	case APIServer:
		f.authentication()
		f.authorization()
		f.admission()
		f.audit()
	case ControllerManager, Scheduler:
		f.leaderElection()
	case Etcd:
		f.etcdTimes()
		f.etcdListeners()
	}
}

func (f flagSet) value(name string) string { return strings.Join(f.args[name], ",") }

func (f flagSet) has(name string) bool { return f.fields[name] != "" }

// anyFaulty keeps a value that was refused from being replaced by a default, and blamed again.
func (f flagSet) anyFaulty(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return f.has(name) && f.args[name] == nil })
}

// fault blames the first of the flags, which have spaces between them, that is set.
func (f flagSet) fault(names, format string, args ...any) {
	for name := range strings.FieldsSeq(names) {
		if f.has(name) {
			f.Doc.Faultf(f.fields[name], format, args...)
			return
		}
	}
}

// leaderElection repeats the defaults of package manifests. A period that the user sets puts the
// shorter ones back to the program's own.
func (f flagSet) leaderElection() {
	if f.value("leader-elect") == "false" || f.anyFaulty(leaseFlag, renewFlag, retryFlag) {
		return
	}
	lease, renew, retry := 45*time.Second, 30*time.Second, 2*time.Second
	if f.has(leaseFlag) {
		renew = 10 * time.Second
	}
	// The scheduler then takes them from its config file.
	if (f.has(leaseFlag) || f.has(renewFlag)) && f.has("config") {
		renew, retry = 2, 1
	}
	for name, period := range map[string]*time.Duration{leaseFlag: &lease, renewFlag: &renew, retryFlag: &retry} {
		if given, err := time.ParseDuration(f.value(name)); err == nil {
			*period = given
		}
	}
	switch {
	case min(lease, renew, retry) <= 0:
		f.fault(retryFlag+" "+renewFlag+" "+leaseFlag, "each period of leader election must be longer than 0s")
	case lease <= renew:
		f.fault(leaseFlag+" "+renewFlag, "the lease, %s, must be longer than the renewal deadline, %s; set both %s and %s", lease, renew, leaseFlag, renewFlag)
	case f.has("config") && f.has(leaseFlag) && !f.has(renewFlag):
	case renew <= time.Duration(1.2*float64(retry)):
		f.fault(retryFlag+" "+renewFlag, "the renewal deadline, %s, must be over 1.2 times the retry period, %s; set both %s and %s", renew, retry, renewFlag, retryFlag)
	}
}

// pluginList splits as package manifests does before it passes the plugins on.
func pluginList(values []string) []string {
	return strings.FieldsFunc(strings.Join(values, ","), func(r rune) bool { return r == ',' || r == ' ' })
}

func (f flagSet) admission() {
	f.fault("admission-control", "the API server does not take it along with %s, which imgctl sets; use that", enablePlugins)
	for _, plugin := range pluginList(f.args[enablePlugins]) {
		switch {
		case plugin == "AlwaysPullImages":
			f.fault(enablePlugins, "with AlwaysPullImages, the pod network and CoreDNS cannot start, since baked images are in no registry; remove it")
		case plugin == "AlwaysDeny":
			f.fault(enablePlugins, "AlwaysDeny refuses every change, so the cluster could not be founded; remove it")
		case slices.Contains(pluginList(f.args["disable-admission-plugins"]), plugin):
			f.fault(enablePlugins, "%s is in disable-admission-plugins too; keep one", plugin)
		}
	}
}

func (f flagSet) audit() {
	if f.has("audit-log-path") && f.value("audit-log-path") == "" {
		return
	}
	for _, name := range []string{"audit-log-maxage", "audit-log-maxbackup", "audit-log-maxsize"} {
		if strings.HasPrefix(f.value(name), "-") {
			f.fault(name, "must be 0 or more")
		}
	}
}

func (f flagSet) etcdTimes() {
	const beatFlag, electionFlag = "heartbeat-interval", "election-timeout"
	milliseconds := func(name string, fallback int) int {
		if n, err := strconv.Atoi(f.value(name)); err == nil {
			return n
		}
		return fallback
	}
	switch beat, election := milliseconds(beatFlag, 100), milliseconds(electionFlag, 1000); {
	case f.anyFaulty(beatFlag, electionFlag):
	case beat == 0:
		f.fault(beatFlag, "must be 1 or more")
	case election > 50000:
		f.fault(electionFlag, "must be 50000 or less; it counts milliseconds")
	case beat > election/5:
		f.fault(beatFlag+" "+electionFlag, "%s, %d, must be at least 5 times %s, %d; set both", electionFlag, election, beatFlag, beat)
	}
}

func (f flagSet) etcdListeners() {
	for _, name := range sortedKeys(f.args) {
		if list := f.value(name); strings.HasSuffix(name, "-urls") && list != "" && slices.ContainsFunc(strings.Split(list, ","), notEtcdURL) {
			f.fault(name, "must be URLs with a scheme, a port and no path, such as http://127.0.0.1:2381")
		}
	}
	if f.value("tls-min-version") == "TLS1.3" {
		if f.value("cipher-suites") != "" {
			f.fault("cipher-suites", "etcd does not take them along with tls-min-version TLS1.3; remove one of the two")
		}
		if f.value("tls-max-version") == "TLS1.2" {
			f.fault("tls-max-version", "is below tls-min-version; remove one of the two")
		}
	}
}

func notEtcdURL(text string) bool {
	u, err := url.Parse(strings.TrimSpace(text))
	if err != nil {
		return true
	}
	if u.Scheme == "http" || u.Scheme == "https" {
		_, _, err := net.SplitHostPort(u.Host)
		return err != nil || u.Path != ""
	}
	return u.Scheme != "unix" && u.Scheme != "unixs"
}
