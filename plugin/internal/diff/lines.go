// Package diff compares two objects line by line or field by field, and keeps
// secret values out of what is shown.
package diff

import (
	"slices"
	"sort"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"
	"go.yaml.in/yaml/v2"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// LineKind says on which side of a comparison a line or field is.
type LineKind int

// The kinds of difference. Only a Field can be Changed.
const (
	Same LineKind = iota
	Removed
	Added
	Changed
)

// String returns the kind as a word.
func (k LineKind) String() string { return [...]string{"same", "removed", "added", "changed"}[k] }

// Line is one line of a text diff.
type Line struct {
	Kind LineKind
	// Old and New count the lines that precede this one on each side.
	Old, New int
	Text     string
}

// YAML returns content with sorted keys, as kapp prints it.
func YAML(content any) string {
	text, _ := yaml.Marshal(content) // Every JSON value has a YAML form.
	return string(text)
}

// Lines compares the YAML of two objects, either of which may be nil.
func Lines(before, after *object.Object) []Line { return compareLines(split(before), split(after)) }

func split(o *object.Object) []string {
	if o == nil {
		return nil
	}
	return strings.Split(YAML(o.Content), "\n")
}

func compareLines(before, after []string) []Line {
	s := script{before: before, after: after, lines: make([]Line, 0, max(len(before), len(after))+16)}
	s.align(len(before), len(after), anchorRounds)
	return s.lines
}

const (
	// exactLines is the size up to which the library's bounded search finds the shortest diff.
	exactLines = 100
	// anchorRounds limits how often a range of lines is split again, which keeps the time near-linear.
	anchorRounds = 4
)

// script collects a diff from the top down.
type script struct {
	before, after []string
	// The next line of each side.
	left, right int
	lines       []Line
}

// align emits everything up to the given ends. A long range is first split
// at lines that occur once on each side.
func (s *script) align(leftEnd, rightEnd, rounds int) {
	for s.left < leftEnd && s.right < rightEnd && s.before[s.left] == s.after[s.right] {
		s.keep(s.left + 1)
	}
	left, right := s.left, s.right
	before, after := s.before[left:leftEnd], s.after[right:rightEnd]
	if len(before) == 0 || len(after) == 0 {
		s.replace(leftEnd, rightEnd)
		return
	}
	if rounds > 0 && len(before)+len(after) > exactLines {
		if fixed := anchors(before, after); len(fixed) > 0 {
			for _, anchor := range fixed {
				s.align(left+anchor.left, right+anchor.right, rounds-1)
				s.keep(s.left + 1)
			}
			s.align(leftEnd, rightEnd, rounds-1)
			return
		}
	}
	if len(before) == 1 && len(after) == 1 {
		s.replace(leftEnd, rightEnd)
		return
	}
	for _, edit := range lcs.DiffLines(before, after) {
		s.keep(left + edit.Start)
		s.replace(left+edit.End, right+edit.ReplEnd)
	}
	s.keep(leftEnd)
}

func (s *script) keep(leftEnd int) {
	for ; s.left < leftEnd; s.left, s.right = s.left+1, s.right+1 {
		s.lines = append(s.lines, Line{Same, s.left, s.right, s.before[s.left]})
	}
}

func (s *script) replace(leftEnd, rightEnd int) {
	for ; s.left < leftEnd; s.left++ {
		s.lines = append(s.lines, Line{Removed, s.left, s.right, s.before[s.left]})
	}
	for ; s.right < rightEnd; s.right++ {
		s.lines = append(s.lines, Line{Added, s.left, s.right, s.after[s.right]})
	}
}

type anchor struct{ left, right int }

// anchors returns the most lines that occur once on each side and in the same order.
func anchors(before, after []string) []anchor {
	type occurrences struct{ inBefore, inAfter, right int }
	seen := make(map[string]occurrences, len(after))
	for i, text := range after {
		seen[text] = occurrences{inAfter: seen[text].inAfter + 1, right: i}
	}
	for _, text := range before {
		if s, found := seen[text]; found {
			s.inBefore++
			seen[text] = s
		}
	}
	var unique []anchor
	for i, text := range before {
		if s := seen[text]; s.inBefore == 1 && s.inAfter == 1 {
			unique = append(unique, anchor{i, s.right})
		}
	}
	return longestIncreasing(unique)
}

// longestIncreasing returns the longest subsequence whose right-hand positions increase, by patience sorting.
func longestIncreasing(candidates []anchor) []anchor {
	if len(candidates) == 0 {
		return nil
	}
	var tops []int
	previous := make([]int, len(candidates))
	for i, candidate := range candidates {
		pile := sort.Search(len(tops), func(p int) bool { return candidates[tops[p]].right > candidate.right })
		previous[i] = -1
		if pile > 0 {
			previous[i] = tops[pile-1]
		}
		if pile == len(tops) {
			tops = append(tops, i)
		}
		tops[pile] = i
	}
	chain := make([]anchor, 0, len(tops))
	for i := tops[len(tops)-1]; i >= 0; i = previous[i] {
		chain = append(chain, candidates[i])
	}
	slices.Reverse(chain)
	return chain
}
