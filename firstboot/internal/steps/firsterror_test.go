package steps

import (
	"errors"
	"testing"

	"github.com/imgctl/imgctl/firstboot/internal/host"
	"github.com/imgctl/imgctl/firstboot/internal/state"
)

func TestOnlyAChangesOwnFirstErrorEndsWithIt(t *testing.T) {
	for step, stays := range map[string]bool{confirmStep: false, "network": true} {
		store, err := state.Open(host.Root(t.TempDir()))
		if err != nil {
			t.Fatal(err)
		}
		fail := func(s *state.State) {
			s.Change, s.FirstError = &state.Change{}, &state.StepError{Step: step, Message: "unhealthy"}
		}
		err = errors.Join(store.Update(fail), (&Node{Store: store}).endChange(nil))
		if first := store.Get().FirstError; err != nil || (first != nil) != stays {
			t.Errorf("%s: the first error is %v, error %v", step, first, err)
		}
	}
}
