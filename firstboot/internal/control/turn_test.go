package control

import (
	"testing"
	"time"

	"github.com/imgctl/imgctl/firstboot/internal/control/ledger"
	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/internal/pki"
)

func (s *site) take(holder string) error {
	return errOf(s.Turn(s.ctx, nodeapi.TurnOrder{Holder: holder, What: holder + "'s upgrade"}))
}

func TestTurnIsOneHoldersUntilItEndsOrIsReleased(t *testing.T) {
	inSite(t, func(_ *testing.T, s *site) {
		s.refused(s.take(""), nodeapi.CodeInvalid)
		for range 2 {
			check(s.take("ann"))
			time.Sleep(nodeapi.TurnTerm - time.Second)
			s.refused(s.take("bob"), nodeapi.CodeConflict, "ann's upgrade", "1s")
		}
		time.Sleep(time.Second)
		check(s.take("bob"))
		must(s.Turn(s.ctx, nodeapi.TurnOrder{Holder: "ann", Release: true}))
		s.refused(s.take("ann"), nodeapi.CodeConflict, "bob's upgrade")
		must(s.Turn(s.ctx, nodeapi.TurnOrder{Holder: "bob", Release: true}))
		check(s.take("ann"))
	})
}

func TestTurnFromAWrongClockHoldsNobodyUp(t *testing.T) {
	inSite(t, func(_ *testing.T, s *site) {
		check(must(s.open()).ledger.PutTurn(s.ctx, ledger.Turn{Holder: "ann", Until: time.Now().AddDate(1, 0, 0)}))
		check(s.take("bob"))
	})
}

func TestControlPlaneTakesItsTurnOnlyWhileTheOthersAreReady(t *testing.T) {
	inSite(t, func(_ *testing.T, s *site) {
		other := s.member(pki.ControlPlane, "cp2", at(2))
		s.refused(s.TakeTurn(s.ctx, "renewal"), nodeapi.CodeNotReady, "cp2")
		other.ready = true
		check(s.take("ann"))
		s.refused(s.TakeTurn(s.ctx, "renewal"), nodeapi.CodeConflict, "ann's upgrade")
		time.Sleep(nodeapi.TurnTerm)
		check(s.TakeTurn(s.ctx, "renewal"))
		s.refused(s.take("ann"), nodeapi.CodeConflict, "renewal, by cp1")
		s.turnOff(other)
		s.refused(s.TakeTurn(s.ctx, "renewal"), nodeapi.CodeNotReady, "cp2")
	})
}
