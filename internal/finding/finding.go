// Package finding describes problems as data. Package check foresees them in a change,
// and package doctor traces them in a cluster as it is.
package finding

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Severity says how much a finding matters.
type Severity string

// The severities. Only an error fails a command.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
	Info    Severity = "info"
)

// Finding is one problem.
type Finding struct {
	Code     Code     `json:"code"`
	Severity Severity `json:"severity"`
	// Subject is what has the problem: a field, an object or instances.
	Subject  string `json:"subject"`
	Message  string `json:"message"`
	Evidence string `json:"evidence"`
	Fix      string `json:"fix"`
	// Consequences are the symptoms that will go when this does.
	Consequences []string `json:"consequences,omitempty"`
	Waived       bool     `json:"waived,omitempty"`
}

// Of returns a finding with the code's usual severity and fix.
func (c Code) Of(subject, format string, args ...any) Finding {
	kind := c.Kind()
	return Finding{Code: c, Severity: kind.Severity, Subject: subject, Message: fmt.Sprintf(format, args...), Fix: kind.Fix}
}

// Seen adds lines of evidence.
func (f Finding) Seen(lines ...string) Finding {
	lines = slices.DeleteFunc(append([]string{f.Evidence}, lines...), func(line string) bool { return line == "" })
	f.Evidence = strings.Join(lines, "\n")
	return f
}

// As changes the severity.
func (f Finding) As(severity Severity) Finding {
	f.Severity = severity
	return f
}

// Fixed replaces the code's general fix with one for the case at hand.
func (f Finding) Fixed(format string, args ...any) Finding {
	f.Fix = fmt.Sprintf(format, args...)
	return f
}

// List is findings that belong together.
type List []Finding

// Sorted puts errors first, and causes before what they may cause.
func (l List) Sorted() List {
	rank := func(f Finding) int { return slices.Index([]Severity{Error, Warning, Info}, f.Severity) }
	return slices.SortedStableFunc(slices.Values(l), func(a, b Finding) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), a.Code.Compare(b.Code))
	})
}

// Where returns the findings that keep accepts.
func (l List) Where(keep func(Finding) bool) List {
	return slices.DeleteFunc(slices.Clone(l), func(f Finding) bool { return !keep(f) })
}

// Errors returns the findings that fail a command.
func (l List) Errors() List { return l.Where(func(f Finding) bool { return f.Severity == Error }) }

// Warnings returns the findings with every error made a warning.
func (l List) Warnings() List {
	l = slices.Clone(l)
	for n, f := range l {
		if f.Severity == Error {
			l[n].Severity = Warning
		}
	}
	return l
}

// coded is an error that knows which kind of problem it is.
type coded struct {
	error
	code Code
}

func (c coded) Unwrap() error { return c.error }

// Wrap gives an error this code, unless it is nil or has one.
func (c Code) Wrap(err error) error {
	if err == nil || CodeOf(err) != "" {
		return err
	}
	return coded{err, c}
}

// Errorf returns an error that has this code.
func (c Code) Errorf(format string, args ...any) error { return c.Wrap(fmt.Errorf(format, args...)) }

// CodeOf returns an error's code, or "".
func CodeOf(err error) Code {
	found, _ := errors.AsType[coded](err)
	return found.code
}

// Several names a few things and counts the rest.
func Several(names []string) string {
	const shown = 4
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown-1], ", "), len(names)-shown+1)
}
