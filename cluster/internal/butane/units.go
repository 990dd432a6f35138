package butane

import (
	"errors"
	"strings"

	sdunit "github.com/coreos/go-systemd/v22/unit"
)

func (t *translator) embedUnits(units []unit) {
	for i := range units {
		u, field := &units[i], item("systemd.units", i)
		u.Contents = t.unitText(field, u.Contents, u.ContentsLocal)
		for j := range u.Dropins {
			d := &u.Dropins[j]
			d.Contents = t.unitText(item(field+".dropins", j), d.Contents, d.ContentsLocal)
		}
	}
}

// unitText returns the text of a unit or drop-in. It withholds text that does not parse from
// Ignition's validator, whose message would quote it.
func (t *translator) unitText(entry string, text, local *string) *string {
	field := entry + ".contents"
	if local != nil {
		field += "_local"
		if text != nil {
			t.doc.Faultf(entry, "has both contents and contents_local; keep one")
			return nil
		}
		read, err := t.local.readText(*local)
		if err != nil {
			t.doc.Faultf(field, "%v", err)
			return nil
		}
		text = &read
	}
	if text == nil {
		return nil
	}
	switch _, err := sdunit.DeserializeOptions(strings.NewReader(*text)); {
	case err == nil:
		return text
	case errors.Is(err, sdunit.ErrLineTooLong):
		t.doc.Faultf(field, "%v; continue it on the next with a backslash", sdunit.ErrLineTooLong)
	default:
		t.doc.Faultf(field, "not a systemd unit; make each line a [Section], a Key=value or a comment")
	}
	return nil
}
