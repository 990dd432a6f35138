package programs

import (
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/imgctl/imgctl/internal/yamlfile"
)

var errNoValue = errors.New("has no value; give it one, such as true for a switch, or remove it")

var (
	integerType = regexp.MustCompile(`^(u?)int(8|16|32|64)?$`)
	// The other types gather their values when a flag is repeated.
	singleType = regexp.MustCompile(`^(bool|tristate|string|duration|quantity|ip|portRange|Level|float(32|64)?|u?int[0-9]*)$`)
)

// flag never quotes a value, which may be a secret.
func (c Checker) flag(name string, values []string) ([]string, error) {
	kind, known := c.Accepts.Flags[name]
	if cure, ok := ownedFlags[c.Name].find(name); ok {
		return nil, owned(cure)
	}
	switch {
	case strings.ContainsAny(name, "= "):
		return nil, errors.New("is not a flag's name; write `flag: value`")
	case !known && len(values) == 0:
		return nil, fmt.Errorf("%w (inside { }, a value with commas needs quotes)", c.unknown("flag", name, sortedKeys(c.Accepts.Flags)))
	case !known:
		return nil, c.unknown("flag", name, sortedKeys(c.Accepts.Flags))
	case name == "help" || name == "version" || name == "write-config-to":
		return nil, errors.New("makes the program exit at once; remove it")
	case len(values) == 0:
		return nil, errNoValue
	case len(values) > 1 && singleType.MatchString(kind):
		return nil, errors.New("takes one value; keep one, or join them with commas if the flag takes that")
	}
	spelled := make([]string, len(values))
	for i, value := range values {
		var err error
		if strings.ContainsFunc(value, func(r rune) bool { return !unicode.IsPrint(r) }) {
			return nil, errors.New("holds a line break, a tab or an invisible character; type the value again, on one line")
		}
		if spelled[i], err = spell(kind, value); err != nil {
			return nil, err
		}
		if urlLogin.MatchString(value) {
			return nil, errLogin
		}
		if err := c.words(name, value); err != nil {
			return nil, err
		}
		if name == "tls-sni-cert-key" && len(FilesOf(name, []string{value})) != 2 {
			return nil, errors.New("must be CERTIFICATE,KEY or CERTIFICATE,KEY:DOMAINS, in quotes")
		}
		if c.Name != Kubelet && slices.ContainsFunc(FilesOf(name, []string{value}), func(file string) bool { return !c.inPod(file) }) {
			return nil, fmt.Errorf("names a file that the pod does not have; add {source: FILE, path: PATH} to %s.files, and give that path here", c.Field)
		}
	}
	return spelled, nil
}

func takesPairs(kind string) bool {
	return strings.HasPrefix(kind, "mapString") || kind == "stringToString"
}

// spell returns text as a program parses a value of the kind. Kinds that only the program knows pass.
func spell(kind, text string) (string, error) {
	if match := integerType.FindStringSubmatch(kind); match != nil {
		return spellInteger(text, match[1] == "u", match[2])
	}
	switch kind {
	case "bool", "tristate":
		truth, err := yamlfile.ParseBool(text)
		return strconv.FormatBool(truth), err
	case "Level":
		return spellInteger(text, true, "32")
	case "float", "float32", "float64":
		number, err := strconv.ParseFloat(text, 64)
		if err != nil || strings.ContainsAny(text, "iInN") {
			return "", errors.New("must be a number, such as 50 or 0.5")
		}
		return strconv.FormatFloat(number, 'f', -1, 64), nil
	case "duration":
		if _, err := time.ParseDuration(text); err != nil {
			return "", errors.New("must be a duration with a unit of ms, s, m or h, such as 30s or 1h30m")
		}
	case "quantity":
		_, err := Quantity(text)
		return text, err
	case "portRange":
		if text != "" && !isPortRange(text) {
			return "", errors.New("must be a range of ports, such as 30000-32767 or 30000+100")
		}
	case "stringToString", "mapStringBool":
		if text != "" && !strings.Contains(text, "=") {
			return "", errors.New("must be KEY=VALUE pairs with commas between them")
		}
	case "ip":
		if _, err := netip.ParseAddr(text); err != nil {
			return "", errors.New("must be an IP address, with no port or mask")
		}
	}
	return text, nil
}

// isPortRange takes FIRST-LAST, FIRST+MORE and a single port.
func isPortRange(text string) bool {
	low, high, isRange := strings.Cut(strings.Replace(text, "+", "-", 1), "-")
	if !isRange {
		high = low
	}
	first, lowErr := strconv.ParseUint(low, 10, 16)
	last, highErr := strconv.ParseUint(high, 10, 16)
	if strings.Contains(text, "+") {
		last += first
	}
	return lowErr == nil && highErr == nil && first > 0 && first <= last && last <= 65535
}

func spellInteger(text string, unsigned bool, width string) (string, error) {
	number, err := yamlfile.ParseInt(text)
	if err != nil {
		return "", err
	}
	bits, _ := strconv.Atoi(width) // No width gives 0, which means that of an int.
	text = strconv.Itoa(number)
	if unsigned {
		_, err = strconv.ParseUint(text, 10, bits)
	} else {
		_, err = strconv.ParseInt(text, 10, bits)
	}
	switch {
	case err != nil && unsigned && number < 0:
		return "", errors.New("must be 0 or more")
	case err != nil:
		return "", fmt.Errorf("does not fit in %d bits; use a smaller number", bits)
	}
	return text, nil
}

// The parser's time grows with an exponent's value, so this lets none through but small ones.
var quantityForm = regexp.MustCompile(`^[0-9.]{1,24}([a-zA-Z]{1,2}|[eE][0-9]{1,2})?$`)

// Quantity reads an amount of a resource, which cannot be negative.
func Quantity(text string) (resource.Quantity, error) {
	if quantityForm.MatchString(text) {
		if amount, err := resource.ParseQuantity(text); err == nil {
			return amount, nil
		}
	}
	return resource.Quantity{}, errors.New("must be an amount as Kubernetes writes it, such as 2, 100m, 256Mi or 1Gi")
}
