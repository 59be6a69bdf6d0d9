package merge

import (
	"fmt"
	"maps"
	"math/rand"
	"slices"
	"strings"
	"testing"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/config"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/objecttest"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

func withConfig(t *testing.T, text string) Options {
	t.Helper()
	if !strings.Contains(text, "kind: Config") {
		text = "apiVersion: kapp.k14s.io/v1alpha1\nkind: Config\n" + text
	}
	cfg, _, findings := config.Extract([]*object.Object{objecttest.Parse(t, text)})
	if len(findings) > 0 {
		t.Fatalf("%v in\n%s", findings, text)
	}
	return Options{Config: cfg}
}

// recorded returns a scenario's second manifest and the object that it met.
func recorded(t testing.TB, name string) (manifest, live *object.Object) {
	t.Helper()
	for _, s := range loadScenarios(t) {
		if s.Name == name {
			_, manifest = s.manifests()
			return manifest, loadRecordings(t)[name].Live
		}
	}
	t.Fatalf("no scenario %q", name)
	return nil, nil
}

func TestUsersRules(t *testing.T) {
	const all = ", resourceMatchers: [{allMatcher: {}}]}]"
	for _, test := range []struct {
		scenario, config string
		changes          []string
	}{
		{"replicas that the manifest sets are restored", "rebaseRules: [{path: [spec, replicas], type: copy, sources: [existing, new]" + all, nil},
		{"replicas that the manifest sets are restored", "diffAgainstLastAppliedFieldExclusionRules: [{path: [spec, replicas]" + all, nil},
		{"replicas that the manifest sets are restored", "diffAgainstExistingFieldExclusionRules: [{path: [spec, replicas]" + all, nil},
		{"a secret value changes", "rebaseRules: [{path: [data, code], type: copy, sources: [existing, new]" + all, nil},
		{"strategy type", "rebaseRules: [{path: [spec], type: copy, sources: [existing]" + all, nil},
		{"a dropped field that a controller has changed stays", "rebaseRules: [{path: [data, b], type: remove" + all, []string{`data.b: "9" -> null`}},
		{
			"controllers' fields stay", "rebaseRules: [{path: [metadata, annotations, example.com/audited], type: remove" + all,
			[]string{`metadata.annotations["example.com/audited"]: "yes" -> null`, "*.image: *"},
		},
	} {
		manifest, live := recorded(t, test.scenario)
		checkChanges(t, test.config, mustUpdate(t, manifest, live, withConfig(t, test.config)), test.changes)
	}
}

func TestManifestWinsOnceItsRuleIsGone(t *testing.T) {
	rule := withConfig(t, "rebaseRules: [{path: [data, a], type: copy, sources: [existing], resourceMatchers: [{allMatcher: {}}]}]")
	manifest := objecttest.Parse(t, `{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {a: "1", b: "1"}}`)
	live := stored(Create(manifest, rule))
	manifest.Content["data"] = map[string]any{"a": "2", "b": "2"}
	live = stored(mustUpdate(t, manifest, live, rule).Write)
	checkChanges(t, "with the rule", mustUpdate(t, manifest, live, rule), nil)
	checkChanges(t, "without it", mustUpdate(t, manifest, live, defaults()), []string{`data.a: "1" -> "2"`})
}

func TestOverlaysDoNotPileUp(t *testing.T) {
	rule := withConfig(t, `
rebaseRules:
- resourceMatchers: [{allMatcher: {}}]
  ytt:
    overlayContractV1:
      overlay.yml: |
        #@ load("@ytt:overlay", "overlay")
        #@overlay/match by=overlay.all
        ---
        spec:
          #@overlay/replace via=lambda left, right: left + right
          text: b
          list:
          #@overlay/append
          - b
`)
	manifest := objecttest.Parse(t, `{apiVersion: example.com/v1, kind: W, metadata: {name: w}, spec: {text: a, list: [a]}}`)
	result := mustUpdate(t, manifest, stored(Create(manifest, rule)), rule)
	checkChanges(t, "first", result, []string{`spec.list: ["a"] -> ["a","b"]`, `spec.text: "a" -> "ab"`})
	checkChanges(t, "again", mustUpdate(t, manifest, stored(result.Write), rule), nil)
}

func trusting() Options {
	return Options{Config: config.Builtin(), Concessions: Concessions{Trusting: true}}
}

func TestWhatSeemsTheWorkOfAdmissionNeedsADryRun(t *testing.T) {
	manifest := objecttest.Parse(t, `{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {changed: "1", dropped: "1"}}`)
	live := stored(Create(manifest, defaults()))
	live.Content["data"] = map[string]any{"changed": "2", "injected": "3"}
	restored := []string{"data.changed: *", "data.dropped: *"}
	result := mustUpdate(t, manifest, live, defaults())
	checkChanges(t, "by default", result, restored)
	if ignored := result.Ignored(live); !result.NeedsDryRun || len(ignored) != 1 || ignored[0].String() != "data.dropped" {
		t.Errorf("needs a dry run %v, ignored %v", result.NeedsDryRun, ignored)
	}
	opts := trusting()
	checkChanges(t, "trusting", mustUpdate(t, manifest, live, opts), nil)
	opts.AgainstLive = true
	checkChanges(t, "against live", mustUpdate(t, manifest, live, opts), restored)
}

func TestRolesOfManagers(t *testing.T) {
	for want, names := range map[role][]string{
		us:         {"kubectl-kapp", "kapp", "kapp.exe", "kapp-linux-amd64", "carvel_kapp", "Kapp0.60"},
		manual:     {"kubectl-edit", "kubectl.exe", "Mozilla", "GoogleCloudConsole", "dashboard", "headlamp", "k9s", "node-fetch", "curl"},
		controller: {"kapp-controller", "kappa", "dashboard-operator", "helm", "manager"},
	} {
		for _, name := range names {
			if got := (history{adopted: true}).roleOf(map[string]any{"manager": name}, objecttest.Parse(t, "{}")); got != want {
				t.Errorf("%s has role %d, want %d", name, got, want)
			}
		}
	}
}

func TestAnObjectWithoutItsIdentityIsWritten(t *testing.T) {
	manifest := objecttest.Parse(t, `{apiVersion: v1, kind: ConfigMap, metadata: {name: c}}`)
	live := stored(manifest)
	result := mustUpdate(t, manifest, live, defaults())
	result.Correct(live, stored(result.Write))
	if !result.Changed || !result.Write.HasOwnIdentity() {
		t.Errorf("result = %+v", result)
	}
}

func TestANewAPIVersionIsAnUpdate(t *testing.T) {
	live := stored(Create(objecttest.Parse(t, `{apiVersion: example.com/v1, kind: W, metadata: {name: w}}`), defaults()))
	live.Content["apiVersion"] = "example.com/v2"
	result := mustUpdate(t, objecttest.Parse(t, `{apiVersion: example.com/v2, kind: W, metadata: {name: w}}`), live, defaults())
	checkChanges(t, "update", result, []string{`apiVersion: "example.com/v1" -> "example.com/v2"`})
}

func TestManager(t *testing.T) {
	for name, want := range map[string]string{
		"adopted from client-side apply": "kubectl", "adopted from server-side apply": "kubectl",
		"adopted from Helm": "Helm", "a secret key goes": "",
	} {
		if _, live := recorded(t, name); Manager(live) != want {
			t.Errorf("%s: got %q, want %q", name, Manager(live), want)
		}
	}
	if got := Manager(objecttest.Parse(t, `{metadata: {annotations: {meta.helm.sh/release-name: shop}}}`)); got != "Helm release shop" {
		t.Errorf("got %q", got)
	}
}

func randomValue(r *rand.Rand, depth int) any {
	keys := []string{"name", "a", "containers", "template", "spec", "ports", "env"}
	switch kind := r.Intn(8); {
	case depth > 0 && kind < 4:
		fields := map[string]any{}
		for range r.Intn(4) {
			fields[keys[r.Intn(len(keys))]] = randomValue(r, depth-1)
		}
		return fields
	case depth > 0 && kind < 6:
		items := []any{}
		for range r.Intn(4) {
			items = append(items, randomValue(r, depth-1))
		}
		return items
	}
	return []any{"", "x", "y", int64(0), int64(1), true, 0.5}[r.Intn(7)]
}

// On a server that changes nothing, any manifest can follow any other: the
// write is the new manifest, the diff says so, and then nothing is pending.
func TestAnyUpdateArrivesAndSettles(t *testing.T) {
	r := rand.New(rand.NewSource(1))
	random := func() *object.Object {
		o := objecttest.Parse(t, `{apiVersion: example.com/v1, kind: W, metadata: {name: w}}`)
		o.Content["spec"] = map[string]any{"a": randomValue(r, 4), "b": randomValue(r, 3)}
		return o
	}
	for range 1000 {
		first, next := random(), random()
		live := stored(Create(first, defaults()))
		checkChanges(t, "unchanged", mustUpdate(t, first, live, defaults()), nil)
		result := mustUpdate(t, next, live, defaults())
		if !result.Changed {
			result = &Result{Write: live, After: live}
		}
		if want := next.Content["spec"]; !object.Equal(result.Write.Content["spec"], want) || !object.Equal(result.After.Content["spec"], want) {
			t.Fatalf("from %s\nto    %s\nwrote %s\nshown %s", encode(first.Content["spec"]), encode(want),
				encode(result.Write.Content["spec"]), encode(result.After.Content["spec"]))
		}
		checkChanges(t, "again", mustUpdate(t, next, stored(result.Write), defaults()), nil)
	}
}

func TestMistypedManifestsDoNotPanic(t *testing.T) {
	r := rand.New(rand.NewSource(2))
	var damage func(fields map[string]any)
	damage = func(fields map[string]any) {
		for _, key := range slices.Sorted(maps.Keys(fields)) {
			if key != "kind" && key != "apiVersion" && r.Intn(8) == 0 {
				fields[key] = randomValue(r, 2)
			} else if child, isMap := fields[key].(map[string]any); isMap {
				damage(child)
			}
			for _, item := range object.Maps(fields, key) {
				damage(item)
			}
		}
	}
	recordings := loadRecordings(t)
	for _, s := range loadScenarios(t) {
		for range 30 {
			_, manifest := s.manifests()
			damage(manifest.Content)
			if result := mustUpdate(t, manifest, recordings[s.Name].Live, s.options()); result.Changed != (result.Write != nil) {
				t.Fatalf("%s: %+v", encode(manifest.Content), result)
			}
		}
	}
}

func BenchmarkUpdate(b *testing.B) {
	for _, name := range []string{"spellings that the server normalises", "no original, unchanged", "controllers' fields stay"} {
		manifest, live := recorded(b, name)
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for opts := defaults(); b.Loop(); {
				mustUpdate(b, manifest, live, opts)
			}
		})
	}
}

func BenchmarkUpdateLongList(b *testing.B) {
	for _, length := range []int{1000, 10000} {
		manifest := objecttest.Parse(b, `{apiVersion: example.com/v1, kind: W, metadata: {name: w}}`)
		items := make([]any, length)
		for i := range items {
			items[i] = map[string]any{"id": fmt.Sprint(i)}
		}
		manifest.Content["items"] = items
		live := stored(Create(manifest, defaults()))
		manifest.Content["items"] = items[1:]
		b.Run(fmt.Sprint(length), func(b *testing.B) {
			for opts := defaults(); b.Loop(); {
				mustUpdate(b, manifest, live, opts)
			}
		})
	}
}

func TestNullItemsAreStoredAsEmptyOnes(t *testing.T) {
	pod := func(arg, secret, image string) *object.Object {
		return objecttest.Parse(t, fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: p},
			spec: {containers: [{name: c, args: [a, %s], image: %s}], imagePullSecrets: [%s]}}`, arg, image, secret))
	}
	live := stored(Create(pod("null", "null", "old"), defaults()))
	live.Content["spec"] = pod(`""`, "{}", "old").Content["spec"]
	if result := mustUpdate(t, pod("null", "null", "old"), live, defaults()); result.Changed {
		t.Errorf("unchanged: got %v", changes(result))
	}
	checkChanges(t, "changed", mustUpdate(t, pod("null", "null", "new"), live, defaults()), []string{`*.image: "old" -> "new"`})
}
