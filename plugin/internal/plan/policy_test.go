package plan

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/fold"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/prepare"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

func TestPolicyAndReplay(t *testing.T) {
	const (
		deployment = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: shop}}"
		claim      = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: disk, namespace: shop}, spec: {resources: {requests: {storage: 2Gi}}}}"
		labelled   = "labels: {~/app: '1'}"
	)
	// withPods adds what the cluster has made: a pod of the Deployment, one without an owner, and one that asks to be deleted.
	withPods := func(policy Policy) func(*Input) {
		return func(in *Input) {
			in.Policy = policy
			in.Members = append(in.Members, parse(t,
				"{apiVersion: v1, kind: Pod, metadata: {name: child, namespace: shop, uid: '1', "+labelled+", ownerReferences: [{uid: '"+in.Members[0].UID()+"'}]}}",
				"{apiVersion: v1, kind: Pod, metadata: {name: loose, namespace: shop, uid: '2', "+labelled+"}}",
				"{apiVersion: v1, kind: Pod, metadata: {name: marked, namespace: shop, uid: '3', "+labelled+", annotations: {~/owned-for-deletion: ''}}}")...)
		}
	}
	a := object.Key{Namespace: "shop", Kind: "ConfigMap", Name: "a"}
	for name, c := range map[string]struct {
		before, after []string
		adjust        func(*Input)
		want          []string
		note          string
	}{
		"what the cluster made is left to it": {[]string{deployment}, nil, withPods(Policy{Wait: true}), []string{"delete web"}, ""},
		"or awaited if it will go":            {[]string{deployment}, nil, withPods(Policy{Wait: true, WaitIgnored: true}), []string{"delete web", "noop child"}, ""},
		"or deleted":                          {[]string{deployment}, nil, withPods(Policy{ApplyIgnored: true}), []string{"delete web", "delete child", "delete loose", "delete marked"}, ""},
		"or deleted if it asks":               {[]string{deployment}, nil, withPods(Policy{Pruning: PruneAll}), []string{"delete marked", "delete web"}, "Keeping pod/loose"},
		"a filter on changes": {
			[]string{configMap("a", "1", "")}, []string{configMap("a", "2", ""), configMap("b", "1", "")},
			func(in *Input) { in.ChangeFilter, _ = prepare.NewChangeFilter(`{"ops":["add"]}`) }, []string{"create b"}, "",
		},
		"a held manifest is neither written nor pruned": {
			[]string{configMap("a", "1", "")}, []string{configMap("a", "2", "")},
			func(in *Input) { in.Replay.Held = map[object.Key]bool{a: true} }, nil, "",
		},
		"an adopted object is let go of": {
			[]string{configMap("a", "1", "")}, nil,
			func(in *Input) { in.Replay.Adopted = func(key object.Key) bool { return key == a } }, []string{"delete a orphan"}, "Letting go of",
		},
		"data is not deleted": {[]string{claim}, nil, func(in *Input) { in.Replay.KeepData = true }, nil, "deleting it could lose data"},
		"nor shrunk": {
			[]string{claim}, []string{strings.Replace(claim, "2Gi", "1Gi", 1)}, func(in *Input) { in.Replay.KeepData = true }, nil, "since it holds data",
		},
	} {
		t.Run(name, func(t *testing.T) {
			in := input(parse(t, c.after...), history(t, c.before))
			c.adjust(&in)
			p, findings := Build(in)
			if difference := cmp.Diff(c.want, rows(p)); difference != "" || findings.Err() != nil {
				t.Error(difference, findings.Err())
			}
			if notes := strings.Join(fold.Texts(p.Notes), "\n"); (notes == "") != (c.note == "") || !strings.Contains(notes, c.note) {
				t.Errorf("the notes are %q, want %q", notes, c.note)
			}
		})
	}
}

func TestUnknownStrategyIsShownAndRefused(t *testing.T) {
	p, findings := Build(input(parse(t, configMap("a", "1", "~/create-strategy: guess"), configMap("b", "1", "~/create-strategy: fallback-on-update")), nil))
	titles := []string{p.Changes[0].StrategyTitle(), p.Changes[1].StrategyTitle()}
	if unknown := p.UnknownStrategies(); findings.Err() != nil || len(unknown) != 1 || !slices.Equal(titles, []string{"???", "fallback on update"}) {
		t.Errorf("the titles are %q, and the findings %v and %v", titles, findings, unknown)
	}
}

func TestCompare(t *testing.T) {
	p := Compare(parse(t, configMap("a", "0", ""), configMap("a", "1", ""), configMap("b", "2", ""), configMap("c", "1", "")),
		parse(t, configMap("a", "1", ""), configMap("b", "1", ""), configMap("d", "1", "")), nil)
	operations, _ := p.Counts()
	if difference := cmp.Diff([]string{"update b", "create c", "delete d"}, rows(p)); difference != "" || operations != "1 create, 1 delete, 1 update, 0 noop, 0 exists" {
		t.Error(difference, operations)
	}
}
