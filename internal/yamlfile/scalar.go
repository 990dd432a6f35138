package yamlfile

import (
	"encoding"
	"errors"
	"fmt"
	"io/fs"
	"math/big"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
)

// The field's type is known, so the spellings of YAML 1.1 are safe to take.
var booleans = map[string]bool{"true": true, "yes": true, "on": true, "false": false, "no": false, "off": false}

// scalarParser returns the function that fills target from text, if target takes a single value.
func scalarParser(target any) (func(text string) error, bool) {
	switch target := target.(type) {
	case *string:
		return fill(target, func(text string) (string, error) { return text, nil }), true
	case *bool:
		return fill(target, ParseBool), true
	case *int:
		return fill(target, ParseInt), true
	case *netip.Prefix:
		return fill(target, parsePrefix), true
	case *Mode:
		return fill(target, parseMode), true
	case *Size:
		return fill(target, ParseSize), true
	case encoding.TextUnmarshaler:
		return func(text string) error { return target.UnmarshalText([]byte(text)) }, true
	}
	return nil, false
}

func fill[T any](target *T, parse func(string) (T, error)) func(string) error {
	return func(text string) error {
		value, err := parse(text)
		if err == nil {
			*target = value
		}
		return err
	}
}

// ParseBool reads a boolean as Decode does.
func ParseBool(text string) (bool, error) {
	value, ok := booleans[strings.ToLower(text)]
	if !ok {
		return false, errors.New("must be true or false")
	}
	return value, nil
}

// ParseInt refuses a leading zero: 010 is eight in YAML 1.1 and ten in YAML 1.2.
func ParseInt(text string) (int, error) {
	if digits := strings.TrimLeft(text, "+-"); len(digits) > 1 && digits[0] == '0' && digits[1] <= '9' {
		return 0, errors.New("a leading zero could mean octal; write the number in decimal without it")
	}
	value, err := strconv.ParseInt(text, 0, 0)
	if err != nil {
		return 0, errors.New("must be a whole number; write digits only, without a unit")
	}
	return int(value), nil
}

func parsePrefix(text string) (netip.Prefix, error) {
	prefix, err := netip.ParsePrefix(text)
	if err != nil {
		return prefix, fmt.Errorf("%s is not one range in CIDR notation; write ADDRESS/BITS, such as 192.0.2.0/24", Quote(text))
	}
	return prefix, nil
}

// Mode is a file's permission bits as chmod takes them, from 0 to 07777.
type Mode uint16

var specialBits = map[Mode]fs.FileMode{0o4000: fs.ModeSetuid, 0o2000: fs.ModeSetgid, 0o1000: fs.ModeSticky}

// parseMode insists on the mark of octal: 420 is 0644 to Ignition and Kubernetes, 0420 to chmod.
func parseMode(text string) (Mode, error) {
	digits, marked := strings.CutPrefix(text, "0o")
	bits, err := strconv.ParseUint(digits, 8, 12)
	if err != nil {
		return 0, fmt.Errorf(`%s is not an octal mode; write one such as "0644"`, Quote(text))
	}
	if !marked && !strings.HasPrefix(text, "0") {
		return 0, fmt.Errorf(`%s could be decimal or octal; write the mode in octal with a leading zero, such as "0644" or "0755"`, text)
	}
	return Mode(bits), nil
}

// ModeOf is the reverse of FileMode.
func ModeOf(mode fs.FileMode) Mode {
	m := Mode(mode.Perm())
	for bit, flag := range specialBits {
		if mode&flag != 0 {
			m |= bit
		}
	}
	return m
}

// FileMode converts to Go's layout, which keeps the setuid, setgid and sticky bits elsewhere.
func (m Mode) FileMode() fs.FileMode {
	mode := fs.FileMode(m).Perm()
	for bit, flag := range specialBits {
		if m&bit != 0 {
			mode |= flag
		}
	}
	return mode
}

func (m Mode) String() string { return fmt.Sprintf("0%03o", uint16(m)) }

// Size is a number of bytes that is a whole number of MiB.
type Size int64

var (
	sizePattern = regexp.MustCompile(`(?i)^([0-9]{1,12}(?:\.[0-9]{1,12})?) ?([MGT])iB?$`)
	sizeUnits   = map[string]int64{"M": 1, "G": 1 << 10, "T": 1 << 20}
)

// ParseSize refuses GB and G, which are powers of ten to some tools and of two to others.
func ParseSize(text string) (Size, error) {
	match := sizePattern.FindStringSubmatch(text)
	if match == nil {
		return 0, fmt.Errorf("%s is not a size in MiB, GiB or TiB; write one such as 6GiB", Quote(text))
	}
	mib, _ := new(big.Rat).SetString(match[1])
	mib.Mul(mib, big.NewRat(sizeUnits[strings.ToUpper(match[2])], 1))
	switch {
	case !mib.IsInt():
		return 0, fmt.Errorf("%s is not a whole number of MiB; write %sMiB", text, mib.FloatString(0))
	case mib.Num().BitLen() > 40:
		return 0, fmt.Errorf("%s is larger than any disk; check the unit", text)
	}
	return Size(mib.Num().Int64() << 20), nil
}

func (s Size) String() string {
	if s%(1<<30) == 0 {
		return fmt.Sprintf("%dGiB", s>>30)
	}
	return fmt.Sprintf("%dMiB", s>>20)
}
