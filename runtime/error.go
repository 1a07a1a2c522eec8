package runtime

import (
	"errors"
	"fmt"
	"strings"

	"github.com/proflib/proflib/accprof"
)

// Error is the type of every error that a [Thread] returns. The error event has fired by then.
type Error struct {
	Code accprof.ErrorCode
	// Where is the directive's file and line, if they are known.
	Where string
	// Err is the cause. The sentinels below have none.
	Err error
	// RuntimeInfo is the vendor's own code, such as a CUresult.
	RuntimeInfo uint64
}

// With [errors.Is], each of these matches every Error of its code.
var (
	ErrExecution             = &Error{Code: accprof.ErrorExecution}
	ErrDeviceInit            = &Error{Code: accprof.ErrorDeviceInit}
	ErrDeviceShutdown        = &Error{Code: accprof.ErrorDeviceShutdown}
	ErrDeviceUnavailable     = &Error{Code: accprof.ErrorDeviceUnavailable}
	ErrDeviceTypeUnavailable = &Error{Code: accprof.ErrorDeviceTypeUnavailable}
	ErrOutOfMemory           = &Error{Code: accprof.ErrorOutOfMemory}
	ErrNotPresent            = &Error{Code: accprof.ErrorNotPresent}
	ErrPartlyPresent         = &Error{Code: accprof.ErrorPartlyPresent}
	ErrPresent               = &Error{Code: accprof.ErrorPresent}
	ErrInvalidArgument       = &Error{Code: accprof.ErrorInvalidArgument}
	ErrInvalidAsync          = &Error{Code: accprof.ErrorInvalidAsync}
	ErrInvalidNullPointer    = &Error{Code: accprof.ErrorInvalidNullPointer}
)

// Errorf makes an Error whose cause is fmt.Errorf's result.
func Errorf(code accprof.ErrorCode, format string, args ...any) *Error {
	return &Error{Code: code, Err: fmt.Errorf(format, args...)}
}

func (e *Error) Error() string {
	switch {
	case e.Err == nil:
		return strings.ReplaceAll(e.Code.String(), "_", " ")
	case e.Where == "":
		return e.Err.Error()
	}
	return e.Where + ": " + e.Err.Error()
}

func (e *Error) Unwrap() error { return e.Err }

// Is reports whether target is the sentinel of e's code.
func (e *Error) Is(target error) bool {
	sentinel, ok := target.(*Error)
	return ok && sentinel.Err == nil && sentinel.Code == e.Code
}

// classify wraps err in an Error of its own, with the code of any Error inside it, or else the given one.
func classify(err error, code accprof.ErrorCode) *Error {
	if inner, ok := errors.AsType[*Error](err); ok {
		return &Error{Code: inner.Code, Err: err, RuntimeInfo: inner.RuntimeInfo}
	}
	return &Error{Code: code, Err: err}
}
