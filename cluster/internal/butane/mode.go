package butane

import (
	"errors"
	"strconv"
	"strings"
)

// mode is permission bits. Unlike in imgctl's own files, a number without a leading zero is
// allowed, and decimal: 420 is 0644, as in Ignition.
type mode struct {
	bits    uint64
	decimal bool
}

// UnmarshalText reads a number as YAML 1.1 does.
func (m *mode) UnmarshalText(text []byte) error {
	bits, err := strconv.ParseUint(string(text), 0, 12)
	if err != nil {
		return errors.New("not a mode from 0 to 07777; write it in octal with a leading zero, such as 0644")
	}
	*m = mode{bits: bits, decimal: !strings.HasPrefix(string(text), "0")}
	return nil
}

// MarshalJSON writes the bits as a number.
func (m mode) MarshalJSON() ([]byte, error) { return strconv.AppendUint(nil, m.bits, 10), nil }

// lacksZero reports whether a decimal mode's digits make a usual mode in octal: the owner may read,
// nobody may write without reading, and neither the group nor others may do more than the owner.
func (m mode) lacksZero() bool {
	meant, err := strconv.ParseUint(strconv.FormatUint(m.bits, 10), 8, 12)
	if !m.decimal || err != nil {
		return false
	}
	owner, group, others := meant>>6&7, meant>>3&7, meant&7
	return owner&4 != 0 && group&6 != 2 && others&6 != 2 && (group|others)&^owner == 0
}

func (t *translator) checkModes(s *storage) {
	check := func(entry string, m *mode) {
		if m != nil && m.lacksZero() {
			t.doc.Warnf(entry+".mode", "%[1]d is decimal, and gives the mode 0%[1]o; write 0%[1]d if you mean octal, or else 0%[1]o", m.bits)
		}
	}
	for i, f := range s.Files {
		check(item("storage.files", i), f.Mode)
	}
	for i, d := range s.Directories {
		check(item("storage.directories", i), d.Mode)
	}
}
