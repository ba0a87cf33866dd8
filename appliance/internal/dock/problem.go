package dock

import (
	"errors"
	"fmt"
)

// Code names a kind of failure. Programs may rely on these words.
type Code string

// The codes, as docs/stick/dock.md lists them.
const (
	CodeNoVault       Code = "no_vault"
	CodeSeveralVaults Code = "several_vaults"
	CodeDamaged       Code = "damaged"
	CodeTooCostly     Code = "too_costly"
	CodePassphrase    Code = "passphrase"
	CodeLocked        Code = "locked"
	CodeReadOnly      Code = "read_only"
	CodeSafetyCopy    Code = "safety_copy"
	CodeNotSaved      Code = "not_saved"
	CodeUnreachable   Code = "unreachable"
	CodeNode          Code = "node"
	CodeRefused       Code = "refused"
	CodeClock         Code = "clock"
	CodeUnreadable    Code = "state_unreadable"
	CodeTooLarge      Code = "state_too_large"
	CodeInterrupted   Code = "interrupted"
	CodeOther         Code = "other"
)

// Problem is a failure, with its cause and its remedy in plain words.
type Problem struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
}

type codedError struct {
	code Code
	error
}

func (e codedError) Unwrap() error { return e.error }

func failure(code Code, format string, args ...any) error {
	return codedError{code, fmt.Errorf(format, args...)}
}

var errInterrupted = failure(CodeInterrupted, "the docking was stopped; dock again to finish it")

// ProblemOf gives nil for nil, and CodeOther for an error that is not the dock's.
func ProblemOf(err error) *Problem {
	if err == nil {
		return nil
	}
	code := CodeOther
	if coded, ok := errors.AsType[codedError](err); ok {
		code = coded.code
	}
	return &Problem{code, harmless(err.Error())}
}
