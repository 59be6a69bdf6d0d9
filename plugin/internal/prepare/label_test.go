package prepare

import (
	"os"
	"strings"
	"testing"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/config"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

func TestTakeover(t *testing.T) {
	read := func(name string) []*object.Object {
		data, err := os.ReadFile("testdata/takeover/" + name)
		if err != nil {
			t.Fatal(err)
		}
		return parseAll(t, string(data))
	}
	live := map[object.Key]*object.Object{}
	for _, o := range read("left-by-kapp.yaml") {
		live[o.Key()] = o
	}
	manifests, findings := Place(read("app.yaml"), Placement{Default: "takeover", Scope: OfflineScope})
	wantEqual(t, []int{len(manifests), len(findings)}, []int{12, 0})

	l := Labeller{Config: config.Builtin(), App: object.AppLabel{Key: object.LabelApp, Value: "1798195272620747340"}, DefaultScoping: true}
	references := NewReferences(l.Config)
	for _, o := range manifests {
		l.Apply(o)
		if o.HasAnnotation(object.AnnotationVersioned) {
			references.Add(o, o.Name()+"-ver-2")
			o.SetName(o.Name() + "-ver-2")
		}
	}
	for _, o := range manifests {
		if err := references.Rewrite(o); err != nil {
			t.Fatal(err)
		}
		stored, _ := live[o.Key()].Annotation(object.AnnotationOriginal)
		for _, stage := range []string{"labelled", "fitted"} {
			if got, _ := o.MarshalJSON(); string(got) != stored {
				t.Errorf("%s %s:\n got %s\nwant %s", stage, o, got, stored)
			}
			l.Fit(o, live[o.Key()])
		}
	}
	wantEqual(t, len(l.UnmatchedServices(manifests, func(*object.Object) bool { return true })), 0)
}

const rolloutRules = `
ownershipLabelRules: [{path: [spec, pods], resourceMatchers: [customResourceMatcher: {}]}]
labelScopingRules: [{path: [spec, selectors, {allIndexes: true}], resourceMatchers: [customResourceMatcher: {}]}]
`

// labelCase writes specs with NEW and OLD for two apps' labels, and OWN for the association.
type labelCase struct {
	// rolled is what Fit's result becomes in a change that restarts the pods, if that differs.
	rolled                 string
	kind, spec, live, want string
	annotation, rules      string
	app                    object.AppLabel
	unscoped               bool
}

func (c labelCase) object(t *testing.T, spec string) *object.Object {
	t.Helper()
	own := object.LabelAssociation + ": " + build(t, c.kind, "").Key().Association()
	o := build(t, c.kind, "spec: {"+strings.NewReplacer("NEW", object.LabelApp+": new", "OLD", object.LabelApp+": old", "OWN", own).Replace(spec)+"}")
	if key, value, _ := strings.Cut(c.annotation, "="); key != "" {
		o.SetAnnotation(key, value)
	}
	return o
}

func (c labelCase) labeller(t *testing.T) Labeller {
	t.Helper()
	if c.app.Key == "" {
		c.app = object.AppLabel{Key: object.LabelApp, Value: "new"}
	}
	return Labeller{Config: readConfig(t, rolloutRules+c.rules), App: c.app, DefaultScoping: !c.unscoped, Nonce: "7"}
}

func workload(selector, pods string) string {
	return "selector: {matchLabels: {" + selector + "}}, " + template(pods)
}

func template(pods string) string { return "template: {metadata: {labels: {" + pods + "}}}" }

func claims(labels string) string {
	return ", volumeClaimTemplates: [{metadata: {name: d, labels: {" + labels + "}}}]"
}

const bareClaims = ", volumeClaimTemplates: [{metadata: {name: d}}]"

func TestApply(t *testing.T) {
	plain, labelled := workload("a: b", "a: b"), workload("a: b, NEW", "a: b, NEW, OWN")
	for name, c := range map[string]labelCase{
		"DaemonSet":          {kind: "extensions/v1beta1, kind: DaemonSet", spec: plain, want: labelled},
		"ReplicaSet":         {kind: "apps/v1, kind: ReplicaSet", spec: plain, want: labelled},
		"expressions":        {kind: deployment, spec: "selector: {matchExpressions: []}", want: "selector: {matchExpressions: []}, " + template("NEW, OWN")},
		"claims":             {kind: statefulSet, spec: plain + bareClaims, want: labelled + claims("NEW, OWN")},
		"v1beta2 claims":     {kind: "apps/v1beta2, kind: StatefulSet", spec: plain + bareClaims, want: labelled + bareClaims},
		"CronJob":            {kind: cronJob, want: "jobTemplate: {spec: {" + template("NEW, OWN") + "}}"},
		"empty selector":     {kind: service, spec: "selector: {}", want: "selector: {NEW}"},
		"null selector":      {kind: service, spec: "selector: null", want: "selector: null"},
		"budget":             {kind: "policy/v1, kind: PodDisruptionBudget", spec: plain, want: plain},
		"old budget":         {kind: "policy/v1beta1, kind: PodDisruptionBudget", spec: plain, want: workload("a: b, NEW", "a: b")},
		"controller":         {kind: "v1, kind: ReplicationController", spec: plain, want: plain},
		"no ownership":       {kind: deployment, annotation: object.AnnotationDisableOwnershipLabels, spec: plain, want: workload("a: b, NEW", "a: b")},
		"no scoping":         {kind: service, annotation: object.AnnotationDisableScoping, spec: "selector: {OLD}", want: "selector: {OLD}"},
		"no scoping, of old": {kind: service, annotation: object.AnnotationDisableScopingOld, spec: "selector: {}", want: "selector: {}"},
		"scoping flag":       {kind: deployment, unscoped: true, spec: plain, want: workload("a: b", "a: b, NEW, OWN")},
		"user's rules":       {kind: rollout, unscoped: true, spec: "selectors: [{OLD}]", want: "selectors: [{NEW}], pods: {NEW, OWN}"},
		"additional":         {kind: deployment, rules: "additionalLabels: {t: u}", spec: plain, want: workload("a: b, NEW", "a: b, t: u, NEW, OWN")},
	} {
		t.Run(name, func(t *testing.T) {
			o := c.object(t, c.spec)
			c.labeller(t).Apply(o)
			wantEqual(t, o.Map("spec"), c.object(t, c.want).Map("spec"))
			wantEqual(t, []string{o.Labels()[object.LabelApp], o.Labels()[object.LabelAssociation]}, []string{"new", o.Key().Association()})
		})
	}
}

func TestNonce(t *testing.T) {
	for annotation, want := range map[string]map[string]string{object.AnnotationNonce: {object.AnnotationNonce: "7"}, "": {}} {
		c := labelCase{kind: pod, annotation: annotation}
		o := c.object(t, "")
		c.labeller(t).Apply(o)
		wantEqual(t, o.Annotations(), want)
	}
}

func TestFit(t *testing.T) {
	plain, ours, moved := workload("a: b", "a: b"), workload("a: b, NEW", "a: b, NEW, OWN"), workload("a: b, OLD", "a: b, OLD, OWN")
	unscoped := workload("a: b", "a: b, NEW, OWN")
	const team = "additionalLabels: {t: u}"
	for name, c := range map[string]labelCase{
		"ours":                     {kind: deployment, spec: plain, live: ours, want: ours},
		"adopted":                  {kind: deployment, spec: plain, live: plain, want: plain, rolled: unscoped},
		"moved":                    {kind: deployment, spec: plain, live: moved, want: moved},
		"moved, unscoped":          {kind: deployment, spec: plain, live: workload("a: b", "a: b, OLD, OWN"), want: workload("a: b", "a: b, OLD, OWN")},
		"moved to a label app":     {kind: deployment, app: object.AppLabel{Key: "l", Value: "v"}, spec: plain, live: moved, want: moved, rolled: workload("a: b, OLD", "a: b, l: v, OLD, OWN")},
		"label app on user's key":  {kind: deployment, app: object.AppLabel{Key: "a", Value: "v"}, spec: plain, live: plain, want: plain, rolled: workload("a: b", "a: b, OWN")},
		"additional on user's key": {kind: deployment, rules: "additionalLabels: {a: c}", spec: plain, live: plain, want: plain, rolled: unscoped},
		"scoping turned off":       {kind: deployment, unscoped: true, spec: plain, live: ours, want: ours},
		"turned off, to replace": {
			kind: deployment, unscoped: true, annotation: object.AnnotationUpdateStrategy + "=fallback-on-replace", spec: plain, live: ours, want: unscoped,
		},
		"adopted claims":       {kind: statefulSet, rules: team, spec: plain + bareClaims, live: plain + bareClaims, want: plain + bareClaims, rolled: workload("a: b", "a: b, t: u, NEW, OWN") + bareClaims},
		"moved claims":         {kind: statefulSet, spec: plain + bareClaims, live: moved + claims("OLD, OWN"), want: moved + claims("OLD, OWN")},
		"adopted Job":          {kind: job, rules: team, spec: "template: {}", live: workload("uid: x", "uid: x"), want: "template: {}"},
		"moved Job":            {kind: job, spec: "template: {}", live: template("OLD, OWN"), want: template("OLD, OWN")},
		"our Job's change":     {kind: job, rules: team, spec: "template: {}", live: template("NEW, OWN"), want: template("t: u, NEW, OWN")},
		"ownership turned off": {kind: job, annotation: object.AnnotationDisableOwnershipLabels, spec: "template: {}", live: template("NEW, OWN"), want: template("NEW, OWN")},
		"moved CronJob":        {kind: cronJob, live: "jobTemplate: {spec: {" + template("OLD, OWN") + "}}", want: "jobTemplate: {spec: {" + template("NEW, OWN") + "}}"},

		"adopted Service":   {kind: service, spec: "selector: {a: b}", live: "selector: {a: b}", want: "selector: {a: b}"},
		"changed selector":  {kind: service, spec: "selector: {a: c}", live: "selector: {a: b, NEW}", want: "selector: {a: c, NEW}"},
		"moved Service":     {kind: service, spec: "selector: {a: b}", live: "selector: {a: b, OLD}", want: "selector: {a: b, OLD}"},
		"first selector":    {kind: service, spec: "selector: {a: b}", want: "selector: {a: b}"},
		"selector dropped":  {kind: service, live: "selector: {a: b, NEW}"},
		"only our label":    {kind: service, spec: "selector: {NEW}", live: "selector: {a: b}", want: "selector: {NEW}"},
		"Service unscoped":  {kind: service, annotation: object.AnnotationDisableScoping, spec: "selector: {a: b}", live: "selector: {a: b, OLD}", want: "selector: {a: b}"},
		"user names an app": {kind: service, annotation: object.AnnotationDisableScoping, spec: "selector: {OLD}", live: "selector: {NEW}", want: "selector: {OLD}"},
		"adopted budget":    {kind: "policy/v1beta1, kind: PodDisruptionBudget", spec: workload("", "a: b"), live: workload("", "a: b"), want: workload("", "a: b")},
		"adopted custom":    {kind: rollout, spec: "selectors: [{a: b}]", live: "selectors: [{a: b}]", want: "selectors: [{a: b}]"},
		"moved custom, longer": {
			kind: rollout, spec: "selectors: [{a: c}, {a: b}]", live: "selectors: [{a: b, OLD}], pods: {OLD}",
			want: "selectors: [{a: c, OLD}, {a: b, OLD}], pods: {OLD}", rolled: "selectors: [{a: c, OLD}, {a: b, OLD}], pods: {OLD, OWN}",
		},
	} {
		t.Run(name, func(t *testing.T) {
			l, live := c.labeller(t), c.object(t, c.live)
			// The second round is the next deploy.
			for range 2 {
				o := c.object(t, c.spec)
				l.Apply(o)
				l.Fit(o, live)
				wantEqual(t, o.Map("spec"), c.object(t, c.want).Map("spec"))
				wantEqual(t, l.App.Marks(o), true)
				live = o
			}
			if c.rolled == "" {
				return
			}
			wantEqual(t, l.LabelRollingPods(live.DeepCopy(), live, live), false)
			wantEqual(t, l.LabelRollingPods(live, c.object(t, ""), live), true)
			wantEqual(t, live.Map("spec"), c.object(t, c.rolled).Map("spec"))
			next := c.object(t, c.spec)
			l.Apply(next)
			l.Fit(next, live)
			wantEqual(t, next.Map("spec"), live.Map("spec"))
		})
	}
}

func TestUnmatchedServices(t *testing.T) {
	for name, c := range map[string]struct {
		selector, kind, spec string
		isNew, warns         bool
	}{
		"matches":             {"a: b, NEW", deployment, template("a: b, NEW"), true, false},
		"matches one pod":     {"statefulset.kubernetes.io/pod-name: o-0, NEW", statefulSet, template("NEW"), true, false},
		"matches custom":      {"a: b, NEW", rollout, "pods: {a: b, NEW}", true, false},
		"unscoped":            {"a: b", deployment, "", true, false},
		"new, no match":       {"a: b, NEW", deployment, template("a: c, NEW"), true, true},
		"live, no match":      {"a: b, NEW", deployment, template("a: c, NEW"), false, false},
		"beside a moved one":  {"a: b, NEW", deployment, template("a: b, OLD"), true, true},
		"moved, new workload": {"a: b, OLD", deployment, template("a: b, NEW"), false, true},
	} {
		t.Run(name, func(t *testing.T) {
			objects := []*object.Object{labelCase{kind: service}.object(t, "selector: {"+c.selector+"}"), labelCase{kind: c.kind}.object(t, c.spec)}
			findings := labelCase{}.labeller(t).UnmatchedServices(objects, func(*object.Object) bool { return c.isNew })
			wantEqual(t, len(findings) == 1 && findings[0].Code == CodeUnmatchedService && findings.Err() == nil, c.warns)
		})
	}
}
