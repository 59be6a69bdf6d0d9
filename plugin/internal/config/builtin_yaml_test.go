package config

import (
	"fmt"
	"reflect"
	"slices"
	"testing"

	"github.com/kubectlkapp/kubectl-kapp/shared/graph"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

func printed(t *testing.T) *Config {
	t.Helper()
	cfg, rest, findings := extract(t, BuiltinYAML())
	if len(findings) > 0 || len(rest) > 0 {
		t.Fatalf("got %v and %v, want one valid Config", findings, rest)
	}
	return cfg
}

func TestBuiltinYAMLHasTheBuiltinRules(t *testing.T) {
	cfg := printed(t)
	// Each list now holds the built-in rules, and then the printed ones.
	for _, rules := range [][]pathRule{cfg.ownership, cfg.scoping, cfg.masks, cfg.ignoredDrift, cfg.exclusions} {
		if half := len(rules) / 2; !reflect.DeepEqual(rules[:half], rules[half:]) {
			t.Errorf("printed %v, built in %v", rules[half:], rules[:half])
		}
	}
	var templates [2][]string
	for i, rule := range cfg.templates {
		for _, group := range rule.references {
			for _, path := range group.paths {
				half := &templates[2*i/len(cfg.templates)]
				*half = append(*half, fmt.Sprint(rule.matchers, group.matchers, path, group.nameKey))
			}
		}
	}
	wantEqual(t, templates[1], templates[0])
}

func TestBuiltinYAMLRebasesAlike(t *testing.T) {
	cfg := printed(t)
	for _, c := range builtinCases {
		whole := func(fields string) *object.Object {
			return parse(t, "{apiVersion: "+c.apiVersion+", kind: "+c.kind+", "+fields+"}")
		}
		input, live, got := whole(c.input), whole(c.live), whole(c.input)
		for _, rule := range cfg.userRebase {
			var err error
			switch {
			case !rule.matchers.matches(subjectOf(got)):
			case rule.overlay == nil:
				rule.apply(got, candidate{value: input.Content}, candidate{value: live.Content})
			default:
				if got.Content, err = rule.overlay.apply(got, input, live); err != nil {
					t.Fatal(err)
				}
			}
		}
		want, _ := Builtin().Rebase(whole(c.input), input, live)
		wantEqual(t, got.Content, want.Content)
	}
}

func TestBuiltinYAMLOrdersAlike(t *testing.T) {
	var objects []*object.Object
	for _, text := range []string{
		"apiVersion: v1, kind: Namespace, metadata: {name: a}",
		"apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: c}, spec: {group: x.io, names: {kind: Thing}}",
		"apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: s}",
	} {
		objects = append(objects, parse(t, "{"+text+"}"))
	}
	for _, kind := range []string{
		"x.io/v1, kind: Thing", "v1, kind: ServiceAccount", "v1, kind: ConfigMap", "v1, kind: Service", "v1, kind: PersistentVolumeClaim",
		"rbac.authorization.k8s.io/v1, kind: Role", "rbac.authorization.k8s.io/v1, kind: RoleBinding", "policy/v1, kind: PodDisruptionBudget",
		"kappctrl.k14s.io/v1alpha1, kind: App", "packaging.carvel.dev/v1alpha1, kind: PackageInstall",
	} {
		objects = append(objects, parse(t, "{apiVersion: "+kind+", metadata: {name: o, namespace: a}}"))
	}
	for _, action := range []graph.Action{graph.Upsert, graph.Delete} {
		order := func(bindings []graph.Binding, annotation string) (followers [][]bool) {
			var nodes []graph.Node
			for _, o := range objects {
				o = o.DeepCopy()
				o.SetAnnotation(annotation, "")
				nodes = append(nodes, graph.Node{Object: o, Action: action})
			}
			g, _ := graph.Build(nodes, graph.Options{Bindings: bindings})
			for i := range nodes {
				followers = append(followers, g.Downstream(i))
			}
			return followers
		}
		// The graph's own rules are turned off by an annotation that the printed matchers do not get to see.
		bindings := slices.Clone(printed(t).Bindings())
		for i, binding := range bindings {
			bindings[i].Matches = func(o *object.Object) bool {
				o = o.DeepCopy()
				o.RemoveAnnotations(object.AnnotationDisableDefaultOrder)
				return binding.Matches(o)
			}
		}
		wantEqual(t, order(bindings, object.AnnotationDisableDefaultOrder), order(nil, "other"))
	}
}
