// Package sqlerr is the one error type that users see: a SQLSTATE, a message,
// and where they help, a position in the statement and a hint.
package sqlerr

import (
	"context"
	"errors"
	"fmt"
)

// Pos is a place in the text that the user sent: its byte offset plus one.
// The zero value means no place.
type Pos int

// Error is an error or a notice meant for the user.
type Error struct {
	Code     Code
	Message  string
	HintText string
	Pos      Pos
	cause    error
}

// New formats a message as fmt.Errorf does; %w keeps the cause.
func New(code Code, format string, args ...any) *Error {
	err := fmt.Errorf(format, args...)
	return &Error{Code: code, Message: err.Error(), cause: errors.Unwrap(err)}
}

// At returns a copy of e that points at pos, unless e already points somewhere.
func (e *Error) At(pos Pos) *Error {
	c := *e
	if c.Pos == 0 {
		c.Pos = pos
	}
	return &c
}

// Hint returns a copy of e with advice, written as a whole sentence.
func (e *Error) Hint(format string, args ...any) *Error {
	c := *e
	c.HintText = fmt.Sprintf(format, args...)
	return &c
}

func (e *Error) Error() string { return e.Message }

func (e *Error) Unwrap() error { return e.cause }

// From presents any error to the user. It keeps the whole message of err, and
// the code, position and hint of the first Error that it wraps.
func From(err error) *Error {
	var e *Error
	switch {
	case errors.As(err, &e):
		c := *e
		c.Message = err.Error()
		return &c
	case errors.Is(err, context.Canceled):
		return &Error{Code: QueryCanceled, Message: "canceling statement due to user request", cause: err}
	default:
		return &Error{Code: InternalError, Message: err.Error(), cause: err}
	}
}

// Transient reports whether err may pass without anyone's help, as the outage
// of a broker does. Those errors have the code ConnectionFailure.
func Transient(err error) bool {
	var e *Error
	return errors.As(err, &e) && e.Code == ConnectionFailure
}

// NeedsPerson reports whether err is a fault of an outside system's setup, such
// as refused credentials, which no retry mends and no record is to blame for.
func NeedsPerson(err error) bool {
	var e *Error
	return errors.As(err, &e) && (e.Code == InvalidAuthorization || e.Code == ObjectNotInPrerequisiteState)
}

// OneLine returns an error followed by its hint, for a place that has room for one text.
func OneLine(err error) string {
	if hint := From(err).HintText; hint != "" {
		return err.Error() + ". " + hint
	}
	return err.Error()
}
