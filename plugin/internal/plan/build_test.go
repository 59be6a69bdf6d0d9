package plan

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/config"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/merge"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/objecttest"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/prepare"
	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

var testTime = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func parse(tb testing.TB, texts ...string) []*object.Object {
	tb.Helper()
	objects := make([]*object.Object, len(texts))
	for i, text := range texts {
		objects[i] = objecttest.Parse(tb, strings.ReplaceAll(text, "~/", object.Prefix))
	}
	return objects
}

func configMap(name, value, annotations string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, namespace: shop, annotations: {%s}}, data: {value: %q}}", name, annotations, value)
}

func input(manifests, members []*object.Object) Input {
	cfg := config.Builtin()
	return Input{
		Manifests: manifests, Members: members, Policy: Policy{Wait: true}, Now: testTime,
		Rules: Rules{
			Labeller: prepare.Labeller{Config: cfg, App: object.AppLabel{Key: object.LabelApp, Value: "1"}, DefaultScoping: true},
			Merge:    merge.Options{Config: cfg},
		},
		GenerateName: func(prefix string) string { return prefix + "bcdfg" },
	}
}

// stored returns the members after a plan, had each write been stored as it is.
func stored(p *Plan) []*object.Object {
	members := slices.Clone(p.Untouched)
	for _, change := range p.Changes {
		switch {
		case change.Write != nil:
			live := change.Write.DeepCopy()
			object.Set(live.Content, "uid of "+live.Key().String(), "metadata", "uid")
			object.Set(live.Content, testTime.Format(time.RFC3339), "metadata", "creationTimestamp")
			members = append(members, live)
		case change.Op == Noop && change.Live != nil:
			members = append(members, change.Live)
		}
	}
	return members
}

// history returns the members after deploying each set of manifests in turn.
func history(tb testing.TB, deploys ...[]string) []*object.Object {
	tb.Helper()
	var members []*object.Object
	for _, manifests := range deploys {
		p, findings := Build(input(parse(tb, manifests...), members))
		if err := findings.Err(); err != nil {
			tb.Fatal(err)
		}
		members = stored(p)
	}
	return members
}

func rows(p *Plan) []string {
	var rows []string
	for _, change := range p.Listed() {
		rows = append(rows, strings.TrimSpace(fmt.Sprintf("%s %s %s", change.Op, change.Object().DisplayName(), change.Strategy)))
	}
	return rows
}

func TestBuild(t *testing.T) {
	const (
		versioned = "~/versioned: ''"
		namespace = "{apiVersion: v1, kind: Namespace, metadata: {name: shop}}"
		account   = "{apiVersion: v1, kind: ServiceAccount, metadata: {name: robot, namespace: shop}, secrets: [{name: key}]}"
	)
	key := func(value string) string {
		return "{apiVersion: v1, kind: Secret, metadata: {name: key, namespace: shop, annotations: {" + versioned + ", ~/num-versions: '1'}}, data: {a: " + value + "}}"
	}
	const (
		claim  = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: disk, namespace: shop}, spec: {volumeName: pv}}"
		volume = "{apiVersion: v1, kind: PersistentVolume, metadata: {name: pv}}"
		token  = "{apiVersion: v1, kind: Secret, type: kubernetes.io/service-account-token, metadata: {name: token, namespace: shop, annotations: {kubernetes.io/service-account.name: robot}}}"
	)
	mounter := func(kind, spec string) string {
		return "{apiVersion: apps/v1, kind: " + kind + ", metadata: {name: db, namespace: shop}, spec: {" + spec +
			" template: {spec: {volumes: [{name: v, persistentVolumeClaim: {claimName: disk}}]}}}}"
	}
	set := mounter("StatefulSet", "replicas: 1, volumeClaimTemplates: [{metadata: {name: data}}],")
	annotated := func(manifest, annotation string) string {
		return strings.Replace(manifest, "shop", "shop, annotations: {"+annotation+"}", 1)
	}
	index := configMap("index", "1", versioned+`, ~/versioned-explicit-ref: "{apiVersion: v1, kind: ConfigMap, name: a}"`)
	for name, c := range map[string]struct {
		earlier   [][]string
		manifests []string
		adjust    func(*Input)
		want      []string
		refusal   check.Code
	}{
		"create, update, keep and prune": {
			earlier:   [][]string{{configMap("a", "1", ""), configMap("b", "1", ""), configMap("c", "1", "")}},
			manifests: []string{configMap("d", "1", ""), configMap("b", "1", ""), configMap("a", "2", "")},
			want:      []string{"create d", "update a", "delete c"},
		},
		"a patch prunes nothing": {
			earlier:   [][]string{{configMap("a", "1", ""), configMap("b", "1", "")}},
			manifests: []string{configMap("a", "2", "")},
			adjust:    func(in *Input) { in.Patch = true },
			want:      []string{"update a"},
		},
		"a reference keeps its object": {
			earlier:   [][]string{{configMap("a", "1", "")}},
			manifests: []string{configMap("a", "2", "~/noop: ''"), configMap("b", "", "~/exists: ''")},
			want:      []string{"exists b"},
		},
		"a new version changes its referrer and retires the old one at once": {
			earlier:   [][]string{{account, key("MQ==")}},
			manifests: []string{account, key("Mg==")},
			want:      []string{"create key-ver-2", "update robot", "delete key-ver-1"},
		},
		"a version in use stays": {
			earlier:   [][]string{{account, key("MQ==")}},
			manifests: []string{strings.Replace(account, "name: key", "name: key-ver-1", 1), key("Mg==")},
			want:      []string{"create key-ver-2"},
		},
		"a patch keeps references to versions that it leaves out": {
			earlier:   [][]string{{account, key("MQ==")}},
			manifests: []string{account},
			adjust:    func(in *Input) { in.Patch = true },
		},
		"versions that refer to versions": {
			earlier:   [][]string{{index, configMap("a", "1", versioned)}},
			manifests: []string{index, configMap("a", "2", versioned)},
			want:      []string{"create index-ver-2", "create a-ver-2"},
		},
		"no longer versioned": {
			earlier:   [][]string{{configMap("a", "1", versioned)}, {configMap("a", "2", versioned)}},
			manifests: []string{configMap("a", "2", "")},
			want:      []string{"create a", "delete a-ver-1", "delete a-ver-2"},
		},
		"a renewal that is due": {
			earlier:   [][]string{{configMap("a", "1", "~/renew-duration: 1h"), configMap("b", "1", "~/renew-duration: 3h")}},
			manifests: []string{configMap("a", "1", "~/renew-duration: 1h"), configMap("b", "1", "~/renew-duration: 3h")},
			adjust:    func(in *Input) { in.Now = testTime.Add(2 * time.Hour) },
			want:      []string{"update a"},
		},
		"a system namespace is orphaned": {
			earlier: [][]string{{"{apiVersion: v1, kind: Namespace, metadata: {name: default}}"}},
			want:    []string{"delete default orphan"},
		},
		"the record's namespace stays": {
			earlier: [][]string{{namespace}},
			adjust:  func(in *Input) { in.RecordNamespace = "shop" },
		},
		"a namespace with a wanted object": {
			earlier:   [][]string{{namespace, configMap("a", "1", "")}},
			manifests: []string{configMap("a", "1", "")},
			refusal:   CodeCascade,
		},
		"a namespace with an object to be orphaned": {
			earlier: [][]string{{namespace, configMap("a", "1", "~/delete-strategy: orphan")}},
			refusal: CodeCascade,
		},
		"a claim that is still mounted": {
			earlier:   [][]string{{claim, mounter("Deployment", "")}},
			manifests: []string{mounter("Deployment", "")},
			refusal:   CodeStorageInUse,
		},
		"a claim whose workload is scaled to zero": {
			earlier:   [][]string{{claim, mounter("Deployment", "")}},
			manifests: []string{mounter("Deployment", "replicas: 0,")},
			want:      []string{"update db", "delete disk"},
		},
		"a claim that a StatefulSet's template names": {
			earlier:   [][]string{{strings.Replace(claim, "disk", "data-db-0", 1), strings.Replace(claim, "disk", "data-db-1", 1), set}},
			manifests: []string{set},
			refusal:   CodeStorageInUse,
		},
		"a volume that is still bound": {
			earlier:   [][]string{{claim, volume}},
			manifests: []string{claim},
			refusal:   CodeStorageInUse,
		},
		"an orphan keeps its claim and volume": {
			earlier: [][]string{{claim, volume, annotated(mounter("Deployment", ""), "~/delete-strategy: orphan")}},
			adjust:  func(in *Input) { in.Pruning = PruneAll },
			want:    []string{"delete pv orphan", "delete db orphan", "delete disk orphan"},
		},
		"replacing a claim that is mounted": {
			earlier:   [][]string{{claim, mounter("DaemonSet", "")}},
			manifests: []string{annotated(claim, "~/update-strategy: always-replace"), mounter("DaemonSet", "")},
			refusal:   CodeCascade,
		},
		"replacing an account with a wanted token": {
			earlier:   [][]string{{account, token}},
			manifests: []string{annotated(account, "~/update-strategy: always-replace"), token},
			refusal:   CodeCascade,
		},
		"replacing a namespace with a wanted object": {
			earlier:   [][]string{{namespace, configMap("a", "1", "")}},
			manifests: []string{strings.Replace(namespace, "shop", "shop, annotations: {~/update-strategy: always-replace}", 1), configMap("a", "1", "")},
			refusal:   CodeCascade,
		},
	} {
		t.Run(name, func(t *testing.T) {
			in := input(parse(t, c.manifests...), history(t, c.earlier...))
			if c.adjust != nil {
				c.adjust(&in)
			}
			p, findings := Build(in)
			if errs := findings.Of(check.Error); c.refusal != "" || len(errs) > 0 {
				if len(errs) != 1 || errs[0].Code != c.refusal {
					t.Fatalf("want the refusal %q, have %v", c.refusal, errs)
				}
				return
			}
			if difference := cmp.Diff(c.want, rows(p)); difference != "" {
				t.Error(difference)
			}
		})
	}
}

func TestEveryDeploySettles(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	annotations := []string{"", "~/versioned: '', ~/num-versions: '2'", "~/versioned: '', ~/versioned-keep-original: ''", "~/noop: ''"}
	var members []*object.Object
	for range 200 {
		var texts []string
		for _, name := range random.Perm(5)[:random.IntN(6)] {
			texts = append(texts, configMap(fmt.Sprint("c", name), fmt.Sprint(random.IntN(3)), annotations[random.IntN(len(annotations))]))
		}
		first, _ := Build(input(parse(t, texts...), members))
		members = stored(first)
		if second, findings := Build(input(parse(t, texts...), members)); second.HasChanges() || len(findings) > 0 {
			t.Fatalf("after %q, %q is still pending (%v) for\n%s", rows(first), rows(second), findings, strings.Join(texts, "\n"))
		}
	}
}

func BenchmarkBuild(b *testing.B) {
	for _, size := range []int{1000, 10000} {
		texts := make([]string, size)
		for i := range texts {
			texts[i] = configMap(fmt.Sprint("c", i), strings.Repeat("v", 500), "")
		}
		for name, members := range map[string][]*object.Object{"new": nil, "unchanged": history(b, texts)} {
			in := input(parse(b, texts...), members)
			b.Run(fmt.Sprintf("%s/%d", name, size), func(b *testing.B) {
				for b.Loop() {
					Build(in)
				}
			})
		}
	}
}
