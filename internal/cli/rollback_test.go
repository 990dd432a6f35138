package cli

import (
	"slices"
	"testing"
)

func TestRollbackOfAHalfDoneUpgrade(t *testing.T) {
	s, _ := newUpgradeSite(t)
	s.run(0, "rollback", "Nothing to roll back")
	s.run(1, "upgrade a.update --health-command false")
	s.forgetOrders()
	s.run(1, "rollback --yes --node cp1", "kubelet of cp2")
	s.run(exitInvalid, "rollback", "--yes")
	s.run(0, "rollback --dry-run", "cp2: drain, and reboot", "running image: cp1, cp3")
	s.expectOrders()
	s.run(0, "rollback --yes")
	s.expectOrders(append(reboots("rollback", "cp2"), "cp3 control-plane", "cp1 control-plane")...)
}

func TestRollbackOfAPatchRelease(t *testing.T) {
	s, m := newUpgradeSite(t)
	s.runs("v1.36.0")
	s.run(0, "upgrade a.update")
	s.forgetOrders()
	s.set(func() { m["cp1"].status.Slots.Etcd = "3.9.0" })
	s.run(1, "rollback --yes", "cp1 runs etcd 3.9.0")
	s.set(func() { m["cp1"].status.Slots.Etcd = s.locked("etcd") })
	s.run(0, "rollback --yes", "The cluster runs before v1.36.0")
	s.expectOrders(slices.Concat(reboots("rollback", "w1", "cp2", "cp3", "cp1"), concludedAs("[cilium-kpr]"))...)
}

func TestRollbackSparesWhatAHalfDoneUpgradeHasNotReached(t *testing.T) {
	s, _ := newUpgradeSite(t)
	s.runs("v1.36.0")
	s.run(0, "upgrade a.update")
	s.writeUpdate("b.update", 2)
	s.run(0, "upgrade b.update --node w1")
	s.forgetOrders()
	s.run(0, "status", "another image than w1")
	s.run(0, "rollback --yes")
	s.expectOrders(reboots("rollback", "w1")...)
}

func TestRollbackFailsForANodeThatIsSilent(t *testing.T) {
	s, m := newUpgradeSite(t)
	m["w1"].powerOff()
	s.run(1, "rollback --yes --node w1", "no answer comes from w1")
	s.expectOrders()
}
