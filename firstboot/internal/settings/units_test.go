package settings

import (
	"os"
	"slices"
	"testing"

	"github.com/imgctl/imgctl/internal/nodeconfig"
)

func TestUnitsFollowTheirFiles(t *testing.T) {
	m := newMachine(t)
	from := m.settings(extras{
		localUnits + "gone.service": file("1"), "unit:gone.service": enabled,
		localUnits + "kept.service": file("1"), "unit:kept.service": enabled,
		"unit:image.service": enabled, "unit:kubelet.service": enabled,
	})
	to := m.settings(extras{
		localUnits + "kept.service": file("2"), "unit:kept.service": enabled,
		localUnits + "new.service": file("1"), "unit:new.service": enabled,
		localUnits + "masked.service": {Kind: nodeconfig.ExtraLink, Target: os.DevNull},
		localUnits + "a@.service":     file("1"), localUnits + "firstbootd.service.d/a.conf": file("1"),
	})
	m.change(m.settings(nil), from)
	m.want(localUnits, "gone.service")
	m.want(localUnits, "kept.service")
	m.want(imageUnits, "image.service")
	m.want(imageUnits, "masked.service")

	m.change(from, to)
	m.wantRan("disable --now -- gone.service", "stop -- masked.service", "daemon-reload", "enable -- kept.service", "enable -- new.service",
		"try-restart -- image.service", "restart -- kept.service", "restart -- new.service")

	// systemctl refuses a unit whose file has gone.
	m.broken = "gone.service"
	m.must(Install(t.Context(), m.Root, m.run))
	if got := FailedUnits(t.Context(), m.Root, m.run); got != nil {
		t.Errorf("a unit that was removed counts: %v", got)
	}
	m.broken = "kept.service"
	if err := Install(t.Context(), m.Root, m.run); err == nil || !slices.Equal(FailedUnits(t.Context(), m.Root, m.run), []string{m.broken}) {
		t.Errorf("a broken unit went unnoticed: %v", err)
	}
	m.undo()
	m.wantRan("disable --now -- new.service", "daemon-reload", "enable -- gone.service", "enable -- kept.service",
		"restart -- gone.service", "restart -- image.service", "restart -- kept.service", "restart -- masked.service")
	m.wantPaths(map[string]string{localUnits + "kept.service": "-rw-r--r-- 1", localUnits + "new.service": "", localUnits + "masked.service": ""})
}

func TestDropInOfTheKubeletOnlyReloads(t *testing.T) {
	m := newMachine(t)
	m.change(m.settings(nil), m.settings(extras{localUnits + "kubelet.service.d/a.conf": file("1")}))
	m.wantRan("daemon-reload")
}
