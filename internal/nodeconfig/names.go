package nodeconfig

import (
	"errors"
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
)

var dnsLabel = regexp.MustCompile(`^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$`)

// CheckName says whether name can be a cluster's, which goes into certificates and kubeconfigs.
func CheckName(name string) error {
	if name == "" {
		return errors.New("is missing; give the cluster a name, such as prod")
	}
	if !dnsLabel.MatchString(name) {
		return errors.New("must be 1 to 63 lower-case letters, digits and inner hyphens, such as prod-1")
	}
	return nil
}

// IsHost reports whether host is an IP address without a zone, or a lower-case DNS name.
func IsHost(host string) bool {
	addr, err := netip.ParseAddr(host)
	return err == nil && addr.Zone() == "" || isDNSName(host)
}

// IsMAC reports whether text is one link's Ethernet address, in lower case and with colons.
func IsMAC(text string) bool {
	mac, err := net.ParseMAC(text)
	return err == nil && len(mac) == 6 && mac.String() == text && mac[0]&1 == 0 && text != "00:00:00:00:00:00"
}

func isDNSName(name string) bool {
	labels := strings.Split(name, ".")
	for _, label := range labels {
		if !dnsLabel.MatchString(label) {
			return false
		}
	}
	// A last label of digits marks a mistyped address, such as 192.0.2.300.
	return len(name) <= 253 && strings.Trim(labels[len(labels)-1], "0123456789") != ""
}

// host checks an address or DNS name, and reports whether it is one.
func (f *faults) host(field, host string) bool {
	addr, err := netip.ParseAddr(host)
	switch {
	case err != nil && isDNSName(host):
		return true
	case err != nil:
		f.add(field, "must be one IP address or lower-case DNS name, with no scheme, port or mask, such as 192.0.2.21 or a.example.com")
	case addr.Zone() != "" || addr.Is4In6() || addr.IsUnspecified() || addr.IsMulticast():
		f.add(field, "must be the address of one machine, with no zone, such as 192.0.2.21")
	default:
		return true
	}
	return false
}

// endpoint checks a host:port, and returns its host.
func (f *faults) endpoint(field, endpoint string) (string, bool) {
	const form = "write HOST:PORT, such as api.example.com:6443 or [2001:db8::1]:6443"
	if strings.ContainsAny(endpoint, "/@") {
		f.add(field, "must not be a URL; %s", form)
		return "", false
	}
	host, port, err := net.SplitHostPort(endpoint)
	if err != nil {
		f.add(field, "the port is missing or unclear; %s", form)
		return "", false
	}
	if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 {
		f.add(field, "the port must be from 1 to 65535; %s", form)
		return "", false
	}
	return host, f.host(field, host)
}
