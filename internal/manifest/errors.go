package manifest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Error is one mistake in a manifest.
type Error struct {
	File string // empty for an object that was stored, edited or generated
	Line int    // 0 if unknown
	// Object, such as InstanceGroup/nodes, is printed when there is no file to point at.
	Object  string
	Path    string
	Message string
}

// Error returns "file:line: path: message", without the parts that are unknown.
func (e Error) Error() string {
	place := cmp.Or(e.File, e.Object)
	if e.File != "" && e.Line > 0 {
		place = fmt.Sprintf("%s:%d", e.File, e.Line)
	}
	parts := slices.DeleteFunc([]string{place, clip(e.Path), clip(e.Message)}, func(part string) bool { return part == "" })
	return strings.Join(parts, ": ")
}

// clip leaves out the middle of a text that quotes a very long key or value.
func clip(text string) string {
	const end = 400
	if len(text) <= 3*end {
		return text
	}
	return strings.ToValidUTF8(text[:end]+" ... "+text[len(text)-end:], "")
}

// Errors holds the mistakes that were found, by file and line.
type Errors []Error

// maxMistakes is more than anybody corrects in one go. Past it, reading stops.
const maxMistakes = 100

// Error returns one line for each mistake.
func (e Errors) Error() string {
	var lines []string
	for _, err := range e[:min(len(e), maxMistakes)] {
		lines = append(lines, err.Error())
	}
	if len(e) > maxMistakes {
		lines = append(lines, fmt.Sprintf("there are more than %d mistakes; correct these first", maxMistakes))
	}
	return strings.Join(lines, "\n")
}

// add records a mistake at a path of d, unless it follows from one that decoding has reported.
func (e *Errors) add(d document, path, format string, args ...any) {
	if len(*e) <= maxMistakes && !d.flawed(path) {
		*e = append(*e, Error{d.file, d.line(path), d.id(), path, fmt.Sprintf(format, args...)})
	}
}

// err returns the mistakes in reading order, or nil if there are none.
func (e Errors) err() error {
	if len(e) == 0 {
		return nil
	}
	slices.SortStableFunc(e, func(a, b Error) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
	})
	return slices.Compact(e)
}
