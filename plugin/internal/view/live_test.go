package view

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kubectlkapp/kubectl-kapp/plugin/e2e/screen"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// ordered returns the creation of a ConfigMap that is in a group and follows others.
func ordered(name, group string, after ...string) *plan.Change {
	o := object.New(map[string]any{"apiVersion": "v1", "kind": "ConfigMap", "metadata": map[string]any{"name": name}})
	o.SetAnnotation(object.AnnotationChangeGroup, group)
	for _, earlier := range after {
		o.SetAnnotation(object.AnnotationChangeRule+"."+earlier, "upsert after upserting "+earlier)
	}
	return &plan.Change{Op: plan.Create, Wait: plan.WaitReconcile, Desired: o}
}

func second(n int) time.Time { return time.Unix(int64(n), 0) }

func liveOf(t testing.TB, changes ...*plan.Change) *liveProgress {
	p := &plan.Plan{Changes: changes}
	if err := p.Order(nil, plan.Policy{}).Err(); err != nil {
		t.Fatal(err)
	}
	return newLive(New(Options{}), p, second(0))
}

func TestBlockersAndCriticalPathPassThroughUnchangedObjects(t *testing.T) {
	quick, slow, aside := ordered("quick", "first"), ordered("slow", "first"), ordered("aside", "other")
	unchanged, last := ordered("unchanged", "middle", "first"), ordered("last", "end", "middle")
	unchanged.Op, unchanged.Wait = plan.Noop, plan.WaitNothing
	l := liveOf(t, quick, slow, aside, unchanged, last)
	for _, change := range []*plan.Change{quick, slow, aside} {
		l.advance(l.steps[change], applying, second(0))
	}
	for i, blocker := range []*plan.Change{quick, slow} {
		if got := l.blockedGroups(4); len(got) != 1 || got[0].first.change != last || got[0].blocker.change != blocker {
			t.Fatalf("groups are %+v, want last behind %s", got, blocker.ShortName())
		}
		l.advance(l.steps[blocker], succeeded, second(1+i))
	}
	l.advance(l.steps[last], applying, second(2))
	l.advance(l.steps[aside], succeeded, second(3))
	l.advance(l.steps[last], succeeded, second(4))
	if got := l.criticalPath(); !slices.Equal(got, []*step{l.steps[slow], l.steps[last]}) {
		t.Errorf("the critical path is %+v, want slow and last", got)
	}
}

// crowded has n objects under way, and n more blocked behind them.
func crowded(t testing.TB, n int) *liveProgress {
	var changes []*plan.Change
	for i := range n {
		changes = append(changes, ordered(fmt.Sprint("early-", i), "early"), ordered(fmt.Sprint("late-", i), "late", "early"))
	}
	l := liveOf(t, changes...)
	for i := range n {
		l.advance(l.steps[changes[2*i]], applying, second(0))
	}
	return l
}

func TestFramesFitEveryWindow(t *testing.T) {
	l := crowded(t, 30)
	l.inProgress()[0].message = "two\nlines,\ta \x1b[2J and 広い文字" + strings.Repeat("!", 200)
	for rows := range 25 {
		for columns := range 130 {
			frame := l.frame(second(1), columns, rows)
			if len(frame) > max(rows-2, 0) || len(frame) == 0 && rows > 2 && columns > 1 {
				t.Fatalf("%d lines in a window of %dx%d", len(frame), columns, rows)
			}
			for _, line := range frame {
				taken := 0
				for _, r := range line {
					if taken++; strings.ContainsRune("広い文字", r) {
						taken++
					}
				}
				if taken >= columns || strings.ContainsAny(line, "\n\t\x1b") {
					t.Fatalf("%q does not suit %d columns", line, columns)
				}
			}
		}
	}
}

func TestFooterNeverDisturbsTheOutput(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var terminal, want strings.Builder
	s := newAsyncWriter(&terminal, &terminal)
	var footer []string
	for i := range 300 {
		if random.IntN(2) == 0 {
			line := fmt.Sprintf("line %d\n", i)
			s.write([]destination{stdout, stderr}[random.IntN(2)], line)
			want.WriteString(line)
		} else {
			footer = slices.Repeat([]string{strings.Repeat("f", 1+random.IntN(19))}, random.IntN(7))
			s.setFooter(footer)
		}
		must(t, s.flush())
		shown, err := screen.Play(strings.ReplaceAll(terminal.String(), "\n", "\r\n"), 20, 8)
		must(t, err)
		if shown.Above() != strings.TrimSpace(want.String()) || shown.Below() != strings.Join(footer, "\n") || shown.NoWrap {
			t.Fatalf("after step %d, with footer %q, the terminal shows:\n%s\n[cursor]\n%s", i, footer, shown.Above(), shown.Below())
		}
	}
}

func BenchmarkFrameOf10000Objects(b *testing.B) {
	l := crowded(b, 5000)
	for b.Loop() {
		l.frame(second(1), 120, 40)
	}
}
