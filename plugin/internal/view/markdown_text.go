package view

import (
	"fmt"
	"strings"
	"unicode"
)

// inlineCode escapes text so that neither Markdown nor HTML interprets it, even inside a table.
func inlineCode(text string) string {
	var out strings.Builder
	for _, r := range printable(text) {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(" -./:()", r) {
			out.WriteRune(r)
		} else {
			fmt.Fprintf(&out, "&#%d;", r)
		}
	}
	return "<code>" + out.String() + "</code>"
}

// fenced puts text in a block that nothing in it can close.
func fenced(language, text string) string {
	longest, run := 2, 0
	for _, r := range text {
		if r == '`' {
			run++
		} else {
			run = 0
		}
		longest = max(longest, run)
	}
	fence := strings.Repeat("`", longest+1)
	return fence + language + "\n" + strings.TrimRight(printable(text), "\n") + "\n" + fence + "\n"
}

// shorten cuts text to about limit bytes, between lines if it can, and says how much is missing.
// The result is longer than limit only if that leaves no room to say so.
func shorten(text string, limit int) string {
	const notice = "\n... cut to fit; %d more characters"
	if len(text) <= limit {
		return text
	}
	kept := text[:max(0, limit-len(fmt.Sprintf(notice, len(text))))]
	if end := strings.LastIndexByte(kept, '\n'); end > len(kept)/2 {
		kept = kept[:end]
	}
	kept = strings.ToValidUTF8(kept, "")
	return kept + fmt.Sprintf(notice, len(text)-len(kept))
}
