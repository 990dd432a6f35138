package progress

import (
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestLongStepShowsTheTimeLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		failure := errors.New("failure")
		err := New(&out).Run("Compile", func(step *Step) error {
			time.Sleep(30 * time.Second)
			step.Set(1, 4)
			time.Sleep(15 * time.Second)
			return failure
		})
		want := "Compile: running for 20s\nCompile: 25%, about 2m0s left\nCompile: stopped after 45s\n"
		if out.String() != want || !errors.Is(err, failure) {
			t.Errorf("error %v, output:\n%s", err, &out)
		}
	})
}
