package disk

import "testing"

// Installed machines depend on these numbers: a failure here is never cured by changing them.
func TestDefaultLayoutIsPermanent(t *testing.T) {
	at := func(offset, size int64) Extent { return Extent{offset * MiB, size * MiB} }
	want := Layout{
		BIOS: at(1, 1),
		ESP:  at(2, 1024),
		A:    Slot{at(1026, 4096), at(5122, 64)},
		B:    Slot{at(5186, 4096), at(9282, 64)},
	}
	if got := NewLayout(DefaultSlotSize); got != want {
		t.Errorf("layout = %+v, want %+v", got, want)
	}
}

func TestSizes(t *testing.T) {
	for name, c := range map[string]struct{ got, want int64 }{
		"hash of a doubled slot": {HashSize(8 * GiB), 128 * MiB},
		"hash rounds up":         {HashSize(4*GiB + MiB), 65 * MiB},
		"raw image":              {ImageSize(DefaultSlotSize), 5187 * MiB},
		"smallest disk":          {MinSize(DefaultSlotSize), 13443 * MiB},
		"default disk":           {DefaultSize(DefaultSlotSize), 20 * GiB},
	} {
		if c.got != c.want {
			t.Errorf("%s: %d, want %d", name, c.got, c.want)
		}
	}
}
