package screen

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
	"unicode"

	"github.com/clipperhouse/displaywidth"
)

var cells = displaywidth.Options{ControlSequences: true}

// Columns returns how wide text is.
func Columns(text string) int { return cells.String(text) }

// Clip shortens text that is wider than width.
func Clip(text string, width int) string { return cells.TruncateString(text, width, "~") }

// Pad makes text exactly so wide. It shortens the middle, since names often differ only at their ends.
func Pad(text string, width int) string {
	if width <= 0 {
		return ""
	}
	if runes := []rune(text); Columns(text) > width && len(runes) > width {
		tail := (width - 1) / 2
		text = string(runes[:width-1-tail]) + "~" + string(runes[len(runes)-tail:])
	}
	text = Clip(text, width)
	return text + strings.Repeat(" ", width-Columns(text))
}

// OneLine makes text from elsewhere fit for a panel, in which it must not move the cursor.
func OneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsControl(r) || r == ' ' }), " ")
}

// Hang prints a label and then text, whose later lines are indented as far as its first.
// On a terminal, lines are folded to the width.
func (o *Output) Hang(label, text string) { fmt.Fprintln(o, hang(label, text, o.Width())) }

// words matches a word and the spaces before it. A command in backquotes is one word, so that it can be copied.
var words = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(" *(?:`[^`]*`|[^ ])+") })

func hang(label, text string, width int) string {
	indent := Columns(label)
	room := width - indent
	var lines []string
	for line := range strings.SplitSeq(text, "\n") {
		if room < 20 { // folding would do more harm than good
			lines = append(lines, line)
			continue
		}
		folded := ""
		for _, word := range words().FindAllString(line, -1) {
			if folded != "" && Columns(folded+word) > room {
				lines, folded, word = append(lines, folded), "", strings.TrimLeft(word, " ")
			}
			folded += word
		}
		lines = append(lines, folded)
	}
	return label + strings.Join(lines, "\n"+strings.Repeat(" ", indent))
}
