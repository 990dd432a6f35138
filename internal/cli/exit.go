package cli

import "errors"

const (
	exitFailure = 1
	exitInvalid = 2
)

// invalidInput is implemented by errors that a wrong call or a faulty file of the user's caused.
type invalidInput interface {
	error
	InvalidInput()
}

type usageError struct{ error }

func (usageError) InvalidInput()   {}
func (e usageError) Unwrap() error { return e.error }

func exitCode(err error) int {
	if _, ok := errors.AsType[invalidInput](err); ok {
		return exitInvalid
	}
	return exitFailure
}
