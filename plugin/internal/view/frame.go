package view

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/fold"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/ready"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Limits on the size of a frame.
const (
	frameRows   = 16
	blockedRows = 4
	maxBarWidth = 30
	minBarWidth = 5
)

// frame returns the footer for a window: the bar, the changes in progress, and what waits for what.
func (l *liveProgress) frame(now time.Time, columns, rows int) []string {
	// One row is the cursor's and one keeps the latest output in sight. The last column stays free, since erasing starts there.
	room, columns := min(rows-2, frameRows), columns-1
	if room < 1 || columns < 1 {
		return nil
	}
	frame := []row{l.bar(now, columns)}
	groups := l.blockedGroups(min(blockedRows, room/3))
	frame = append(frame, l.runningRows(now, room-len(frame)-len(groups))...)
	for _, g := range groups {
		verb := " waits for "
		if g.others > 0 {
			verb = fmt.Sprintf(" and %d more wait for ", g.others)
		}
		frame = append(frame, row{{yellow, " blocked"}, {"", "  " + l.name(g.first)}, {faint, verb}, {"", l.name(g.blocker)}})
	}
	lines := make([]string, len(frame))
	for i, r := range frame {
		lines[i] = l.console.text.fit(r, columns)
	}
	return lines
}

func (l *liveProgress) bar(now time.Time, columns int) row {
	done, total := l.count[succeeded], len(l.steps)
	counts := row{{bold, fmt.Sprintf("%d/%d done", done, total)}, {"", " in " + elapsed(now.Sub(l.started))}}
	for _, part := range []struct {
		stage stage
		word  string
		style style
	}{{failed, "failed", red}, {applying, "applying", ""}, {awaiting, "waiting", ""}, {blocked, "blocked", ""}} {
		if n := l.count[part.stage]; n > 0 {
			counts = append(counts, span{"", ", "}, span{part.style, fmt.Sprintf("%d %s", n, part.word)})
		}
	}
	length := min(maxBarWidth, columns/4)
	if length < minBarWidth {
		return counts
	}
	filled := length * done / max(total, 1)
	return append(row{{green, strings.Repeat("█", filled)}, {faint, strings.Repeat("░", length-filled)}, {"", " "}}, counts...)
}

func (l *liveProgress) runningRows(now time.Time, room int) []row {
	steps := l.inProgress()
	if room < 1 {
		return nil
	}
	// Leave out objects that only wait for their owner to be deleted, so that the owner stays visible.
	shown := slices.DeleteFunc(slices.Clone(steps), func(s *step) bool { return s.message == ready.NotYetDeleted().Message })
	if len(shown) == 0 {
		shown = steps
	}
	if len(steps) > room {
		shown = shown[:min(len(shown), max(room-1, 1))]
	}
	mark := spinner(now.Sub(l.started))
	var rows []row
	spare := room - min(len(steps), len(shown)+1) // One row counts those that are not shown.
	for _, s := range shown {
		rows = append(rows, row{mark, {"", timeColumn(now.Sub(s.released)) + "  " + l.title(s)}, s.messageSpan()})
		if child := s.unreadyChild(); child != "" && spare > 0 {
			rows = append(rows, row{{faint, "          └ " + child}})
			spare--
		}
	}
	if len(shown) < len(steps) && len(rows) < room {
		rows = append(rows, moreRow(len(steps)-len(shown)))
	}
	return rows
}

// moreRow stands for the rows that a footer has no room for.
func moreRow(count int) row { return row{{faint, fmt.Sprintf("          and %d more", count)}} }

func spinner(elapsed time.Duration) span {
	frames := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	return span{cyan, string(frames[int(max(elapsed, 0)/frameInterval)%len(frames)])}
}

// unreadyChild describes the newest pod or other object that a step waits for, if there is one.
func (s *step) unreadyChild() string {
	var newest *object.Object
	var state ready.State
	for _, child := range s.children {
		if child.State.Phase == ready.OK || child.Object.Is(object.ReplicaSet) {
			continue
		}
		if newest == nil || child.Object.Created().After(newest.Created()) {
			newest, state = child.Object, child.State
		}
	}
	if newest == nil {
		return ""
	}
	return fold.Name(newest) + ": " + cmp.Or(state.Message, string(state.Phase))
}

// span is text in one style, and row a line of them.
type (
	span struct {
		style style
		text  string
	}
	row []span
)

const unlimited = math.MaxInt

var toSpaces = strings.NewReplacer("\n", " ", "\t", " ")

// fit returns a row as one safe line that is at most columns wide.
func (f formatter) fit(r row, columns int) string {
	var line strings.Builder
	for _, s := range r {
		text := toSpaces.Replace(printable(s.text))
		text, columns = clip(text, columns)
		line.WriteString(f.paint(s.style, text))
	}
	return line.String()
}

// clip cuts text to fit, with an ellipsis, and returns the columns that are left.
func clip(text string, columns int) (clipped string, left int) {
	if columns <= 0 {
		return "", 0
	}
	cut := 0
	for i, r := range text {
		if columns > 0 {
			cut = i
		}
		if columns -= runeWidth(r); columns < 0 {
			return text[:cut] + "…", 0
		}
	}
	return text, columns
}
