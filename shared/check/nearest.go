package check

import (
	"cmp"
	"strings"
)

// maxComparedLength bounds the work of comparing two names, which is the product of their lengths.
const maxComparedLength = 256

// Nearest returns the known name that name is most likely a misspelling of, or "" when nothing is near.
func Nearest(name string, known []string) string {
	if len(name) > maxComparedLength {
		return ""
	}
	name = strings.ToLower(name)
	stem := lastPart(name)
	// A shared prefix such as "example.com/" must not make different names look similar.
	limit := min(max(len(stem)/3, 1), 4)
	nearest, sameStem := "", ""
	for _, candidate := range known {
		folded := strings.ToLower(candidate)
		if d := distance(name, folded, limit); d <= limit {
			nearest, limit = candidate, d-1
		}
		if sameStem == "" && lastPart(folded) == stem {
			sameStem = candidate
		}
	}
	return cmp.Or(nearest, sameStem)
}

func lastPart(name string) string { return name[strings.LastIndexByte(name, '/')+1:] }

// distance counts the insertions, deletions, replacements and swaps of
// neighbours that turn a into b. Any result above limit only means "more".
func distance(a, b string, limit int) int {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	if max(len(a)-len(b), len(b)-len(a)) > limit {
		return limit + 1
	}
	width := len(b) + 1
	rows := make([]int, 3*width)
	older, previous, current := rows[:width], rows[width:2*width], rows[2*width:]
	for j := range previous {
		previous[j] = j
	}
	for i := 1; i <= len(a); i++ {
		current[0] = i
		for j := 1; j <= len(b); j++ {
			replace := previous[j-1]
			if a[i-1] != b[j-1] {
				replace++
			}
			current[j] = min(replace, previous[j]+1, current[j-1]+1)
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				current[j] = min(current[j], older[j-2]+1)
			}
		}
		older, previous, current = previous, current, older
	}
	return previous[len(b)]
}

// maxSuggestions keeps thousands of unknown names from each being compared with thousands of known ones.
const maxSuggestions = 20

// suggester is Nearest for many names and one list, which it fetches when first needed.
type suggester struct {
	known   func() []string
	names   []string
	answers map[string]string
}

func (s *suggester) nearest(name string) string {
	if s.answers == nil {
		s.names, s.answers = s.known(), map[string]string{}
	}
	if _, answered := s.answers[name]; !answered && len(s.answers) < maxSuggestions {
		s.answers[name] = Nearest(name, s.names)
	}
	return s.answers[name]
}
