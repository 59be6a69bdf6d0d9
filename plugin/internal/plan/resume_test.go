package plan

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/hook"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
	"github.com/kubectlkapp/kubectl-kapp/shared/record"
)

// modelHook is a Job or a ServiceAccount as the design sees it. Its phases are those of an install: "pre" and "post".
type modelHook struct {
	kind, name string
	weight     int
	phases     []string
	policies   []string
}

func (h modelHook) manifest(mode hook.Mode) string {
	format, phases, policies := "helm.sh/hook: '%s', helm.sh/hook-weight: '%d', helm.sh/hook-delete-policy: '%s'", strings.Join(h.phases, "-install,")+"-install", strings.Join(h.policies, ",")
	if mode == hook.Argo {
		format = "argocd.argoproj.io/hook: '%s', argocd.argoproj.io/sync-wave: '%d', argocd.argoproj.io/hook-delete-policy: '%s'"
		phases, policies = strings.Join(h.phases, "Sync,")+"Sync", strings.ReplaceAll(policies, "-", "")
	}
	return ofKind(h.kind, h.name, fmt.Sprintf(format, phases, h.weight, policies))
}

// simulation is a cluster and a record, and the attempts at one install.
type simulation struct {
	*testing.T
	random *rand.Rand
	mode   hook.Mode
	hooks  []modelHook
	in     Input
	live   map[string]*object.Object
	// running maps a Job's name to its phase. succeeded holds "PHASE NAME".
	running   map[string]string
	succeeded map[string]bool
	log       []string
}

func newSimulation(t *testing.T, seed uint64) *simulation {
	t.Helper()
	r := rand.New(rand.NewPCG(seed, 1))
	s := &simulation{
		T: t, random: r, mode: []hook.Mode{hook.Helm, hook.Argo}[r.IntN(2)], log: []string{fmt.Sprint("seed ", seed)},
		live: map[string]*object.Object{}, running: map[string]string{}, succeeded: map[string]bool{},
	}
	texts := []string{configMap("app", "1", "")}
	for _, name := range r.Perm(5)[r.IntN(4):] {
		h := modelHook{
			kind: []string{"Job", "ServiceAccount"}[r.IntN(2)], name: fmt.Sprint("h", name), weight: r.IntN(3) - 1,
			phases:   [][]string{{"pre"}, {"post"}, {"pre", "post"}}[r.IntN(3)],
			policies: slices.DeleteFunc([]string{"before-hook-creation", "hook-succeeded", "hook-failed"}, func(string) bool { return r.IntN(2) == 0 }),
		}
		s.hooks, texts = append(s.hooks, h), append(texts, h.manifest(s.mode))
		s.note(h)
	}
	s.note(s.mode)
	s.in = withHooks(t, s.mode, hook.Install, texts, nil)
	s.in.Hooks.Due = true
	return s
}

func (s *simulation) note(words ...any) {
	s.log = append(s.log, strings.TrimSpace(fmt.Sprintln(words...)))
}

func (s *simulation) require(holds bool, format string, args ...any) {
	s.Helper()
	if !holds {
		s.Fatalf("%s, after\n%s", fmt.Sprintf(format, args...), strings.Join(s.log, "\n"))
	}
}

// earlier returns the hooks of a kind that a phase runs before the named one. Argo CD runs those of one wave together.
func (s *simulation) earlier(kind, phase, name string) []modelHook {
	later := s.hooks[slices.IndexFunc(s.hooks, func(h modelHook) bool { return h.name == name })]
	return slices.DeleteFunc(slices.Clone(s.hooks), func(h modelHook) bool {
		return h.kind != kind || !slices.Contains(h.phases, phase) || h.weight == later.weight && s.mode == hook.Argo ||
			cmp.Or(cmp.Compare(h.weight, later.weight), cmp.Compare(h.name, later.name)) >= 0
	})
}

func (s *simulation) requireJobsOf(phase string) {
	for _, h := range s.hooks {
		s.require(h.kind != "Job" || !slices.Contains(h.phases, phase) || s.succeeded[phase+" "+h.name], "%s has not succeeded in the phase %s", h.name, phase)
	}
}

func (s *simulation) plan() *Plan {
	s.in.Members = slices.SortedFunc(maps.Values(s.live), compareKeys)
	p, findings := Build(s.in)
	s.require(len(findings) == 0, "%v", findings)
	s.note("plan:", strings.Join(hookRows(p), ", "))
	return p
}

// write does a change as the engine does: a hook's step is first fitted to what is there.
func (s *simulation) write(c *Change) {
	name := c.Object().Name()
	if c.Hook != nil && c.Writes() {
		var err error
		c, err = c.ForLive(s.live[name], s.in.Rules)
		s.require(err == nil, "%v", err)
	}
	if !c.Writes() {
		return
	}
	s.note(c.Event(), c.Op, name, c.Strategy)
	if c.Op == Delete || c.Strategy == AlwaysReplace {
		for job, phase := range s.running {
			needed := slices.ContainsFunc(s.earlier("ServiceAccount", phase, job), func(h modelHook) bool { return h.name == name })
			s.require(job != name && !needed, "%s goes while %s runs", name, job)
		}
		delete(s.live, name)
	}
	if c.Op == Delete {
		return
	}
	s.require(c.Op != Create || s.live[name] == nil, "%s exists already", name)
	phase, _, _ := strings.Cut(string(c.Event()), "-")
	if phase != "pre" {
		s.requireJobsOf("pre")
	}
	s.require(phase != "post" || s.live["app"] != nil, "%s comes before the objects", name)
	if c.Desired.Is(object.Job) {
		s.require(s.live[name] == nil, "%s is updated in place", name)
		s.require(!s.succeeded[phase+" "+name], "%s runs twice", name)
		for _, h := range s.earlier("Job", phase, name) {
			s.require(s.succeeded[phase+" "+h.name], "%s starts before %s has succeeded", name, h.name)
		}
		for _, h := range s.earlier("ServiceAccount", phase, name) {
			s.require(s.live[h.name] != nil, "%s starts without %s", name, h.name)
		}
		s.running[name] = phase
	}
	s.live[name] = stored(&Plan{Changes: []*Change{c}})[0]
}

func (s *simulation) end(job, condition string) {
	s.note(job, condition)
	s.succeeded[s.running[job]+" "+job] = condition == "Complete"
	delete(s.running, job)
	endJob(s.live[job], condition)
}

// attempt takes at most so many steps of a plan, in any order that its graph allows, and reports whether that finished it.
// A write, a Job's end and the recording of its success are a step each.
func (s *simulation) attempt(p *Plan, steps int, mayFail bool) bool {
	if p.HookRun != nil {
		s.in.Hooks.Run = *p.HookRun
	}
	walk, written := p.Graph.Walk(), map[int]bool{}
	for open := walk.Start(); len(open) > 0; steps-- {
		if steps == 0 {
			return false
		}
		i := s.random.IntN(len(open))
		c := p.Changes[open[i]]
		name, awaited := c.Object().Name(), c.Desired != nil && c.Desired.Is(object.Job) && c.Wait == WaitReconcile
		switch {
		case !written[open[i]]:
			s.write(c)
			if written[open[i]] = true; awaited {
				continue
			}
		case s.running[name] == "":
			s.note(name, "is recorded")
			s.in.Hooks.Run = *s.in.Hooks.Run.With(c.Progress())
		case mayFail && len(s.running) == 1 && s.random.IntN(4) == 0:
			s.end(name, "Failed")
			for _, removal := range p.AfterFailure([]*Change{c}).Changes {
				s.write(removal)
			}
			return false
		default:
			s.end(name, "Complete")
			continue
		}
		open = slices.Concat(open[:i], open[i+1:], walk.Done(open[i]))
	}
	return true
}

// pause lets Jobs end unseen, and lets a TTL remove those whose success is in the record.
func (s *simulation) pause() {
	for _, name := range slices.Sorted(maps.Keys(s.live)) {
		mark, _ := s.live[name].Annotation(object.AnnotationHookRun)
		progress := mark[strings.LastIndex(mark, ";")+1:] + " " + s.live[name].Key().String()
		switch {
		case s.random.IntN(2) == 0:
		case s.running[name] != "":
			s.end(name, []string{"Complete", "Complete", "Failed"}[s.random.IntN(3)])
		case slices.Contains(s.in.Hooks.Run.Succeeded, progress):
			s.note(name, "expires")
			delete(s.live, name)
		}
	}
}

func TestAnInstallThatIsCutAnywhereResumes(t *testing.T) {
	for seed := range uint64(250) {
		s := newSimulation(t, seed)
		finished := false
		for cuts := 1 + s.random.IntN(4); !finished; cuts-- {
			if cuts == 0 {
				finished = s.attempt(s.plan(), -1, false)
			} else if finished = s.attempt(s.plan(), s.random.IntN(10), true); !finished {
				s.pause()
			}
		}
		s.requireJobsOf("pre")
		s.requireJobsOf("post")
		for _, h := range s.hooks {
			goes := slices.Contains(h.policies, "hook-succeeded")
			s.require(!goes || s.live[h.name] == nil, "%s is left", h.name)
			s.require(goes || h.kind == "Job" || s.live[h.name] != nil, "%s is missing", h.name)
		}
		s.in.Hooks.Action, s.in.Hooks.Due, s.in.Hooks.Run = hook.Upgrade, false, record.HookRun{ID: "next"}
		s.require(!s.plan().HasChanges(), "the next plan is not empty")
	}
}

func TestRerun(t *testing.T) {
	texts := []string{ofKind("ServiceAccount", "account", "~/hook: pre-install"), ofKind("Job", "job", "~/hook: pre-install")}
	for _, c := range []struct {
		condition, run string
		want           []string
	}{
		{"", "run", []string{"pre-install noop job"}},
		{"Complete", "run", nil},
		{"Failed", "run", []string{"pre-install update account always-replace", "pre-install update job always-replace"}},
		{"", "another", []string{"pre-install update account always-replace", "pre-install update job always-replace"}},
		{"Complete", "another", []string{"pre-install update account always-replace", "pre-install update job always-replace"}},
	} {
		t.Run(c.condition+" "+c.run, func(t *testing.T) {
			members := leftBy(t, hook.Helm, texts)
			if c.condition != "" {
				endJob(members[1], c.condition)
			}
			in := withHooks(t, hook.Helm, hook.Install, texts, members)
			in.Hooks.Due, in.Hooks.Run.ID = true, c.run
			wantRows(t, mustBuild(t, in), c.want...)
		})
	}
}

func TestAGeneratedHookKeepsItsNameWithinARun(t *testing.T) {
	name := func(run string) string {
		text := strings.Replace(ofKind("Job", strings.Repeat("a", 70), "~/hook: pre-install"), "name:", "generateName:", 1)
		in := withHooks(t, hook.Helm, hook.Install, []string{text}, nil)
		in.Hooks.Due, in.Hooks.Run.ID = true, run
		return mustBuild(t, in).Changes[0].Write.Name()
	}
	if first, again, next := name("run"), name("run"), name("another"); first != again || first == next || len(first) > 63 {
		t.Errorf("got %q, then %q, and %q in another run", first, again, next)
	}
}

func TestARerunStillWritesWhatItHasNotReached(t *testing.T) {
	const argo = "argocd.argoproj.io/"
	settings := func(value string) string {
		return configMap("settings", value, argo+"hook: PreSync, "+argo+"sync-wave: '2'")
	}
	first := ofKind("Job", "first", argo+"hook: PreSync")
	members := leftBy(t, hook.Argo, []string{first, settings("1")})
	endJob(members[slices.IndexFunc(members, runsOnce)], "Complete")

	in := withHooks(t, hook.Argo, hook.Install, []string{
		first, settings("2"), ofKind("Job", "last", argo+"hook: PostSync"),
		ofKind("ServiceAccount", "account", argo+"hook: PreSync, "+argo+"sync-wave: '1', "+argo+"hook-delete-policy: HookSucceeded"),
	}, members)
	in.Hooks.Forced = true
	wantRows(t, mustBuild(t, in), "pre-install create account", "pre-install update settings always-replace", "post-install create last", "pre-install delete account")
}
