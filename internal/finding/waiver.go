package finding

import (
	"fmt"
	"slices"
	"time"
)

// Waiver records that somebody went ahead in spite of a finding.
type Waiver struct {
	Code    Code      `json:"code"`
	Subject string    `json:"subject"`
	Message string    `json:"message"`
	By      string    `json:"by"`
	At      time.Time `json:"at"`
}

// ParseWaivable returns the code that a user asks to waive. Where nothing is applied, any code may be.
func ParseWaivable(text string, applying bool) (Code, error) {
	switch kind := Code(text).Kind(); {
	case kind.Code == "":
		return "", fmt.Errorf("there is no finding code %q: give the one that `prusik check` prints", text)
	case kind.Final && applying:
		return "", fmt.Errorf("%s cannot be waived, since no roll could succeed with it. %s", text, kind.Fix)
	}
	return Code(text), nil
}

// Waive returns the findings with those of these codes marked, and of no weight.
func (l List) Waive(codes []Code) List {
	l = slices.Clone(l)
	for n, f := range l {
		if f.Severity != Info && slices.Contains(codes, f.Code) {
			l[n].Severity, l[n].Waived = Info, true
		}
	}
	return l.Sorted()
}

// Waivers records each finding that is waived.
func (l List) Waivers(by string, at time.Time) []Waiver {
	var waivers []Waiver
	for _, f := range l {
		if f.Waived {
			waivers = append(waivers, Waiver{Code: f.Code, Subject: f.Subject, Message: f.Message, By: by, At: at})
		}
	}
	return waivers
}

// Merge returns the earlier waivers, and the later ones that are of other findings.
func Merge(earlier, later []Waiver) []Waiver {
	return slices.Concat(earlier, slices.DeleteFunc(slices.Clone(later), func(w Waiver) bool {
		return slices.ContainsFunc(earlier, func(e Waiver) bool { return e.Code == w.Code && e.Subject == w.Subject })
	}))
}
