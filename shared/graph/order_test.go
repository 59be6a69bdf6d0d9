package graph

import (
	"slices"
	"testing"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

func TestOrder(t *testing.T) {
	const webhook = "ValidatingWebhookConfiguration"
	crd := func(traits ...trait) Node {
		return node("CustomResourceDefinition", "crd", append(traits, set("spec.group", "example.com"), set("spec.names.kind", "Widget"))...)
	}
	noDefaults := annotated(object.AnnotationDisableDefaultOrder, "")
	service := map[string]any{"namespace": "shop", "name": "svc"}
	calls := set("webhooks", []any{map[string]any{"clientConfig": map[string]any{"service": service}}})
	serves := set("spec.service", service)
	selects, selected := set("spec.selector.app", "hook"), set("spec.template.metadata.labels.app", "hook")

	for name, c := range map[string]struct {
		nodes []Node
		opts  Options
		want  []string
	}{
		"after and before": {
			nodes: []Node{node("Job", "c", after("b")), node("Job", "b", in("b")), node("Job", "a", rule("upsert before upserting b")), node("Job", "x")},
			want:  []string{"a < b", "b < c", "x | a", "x | c"},
		},
		"through an unchanged link": {
			nodes: []Node{node("Job", "a", in("a"), unready), node("Job", "b", in("b"), after("a"), settled), node("Job", "c", after("b"))},
			want:  []string{"a < c"},
		},
		"a rule applies to one action and one target": {
			nodes: []Node{node("Job", "a", in("g")), node("Job", "b", rule("delete after upserting g"), rule("upsert after deleting g"))},
			want:  []string{"a | b"},
		},
		"placeholders": {
			nodes: []Node{node("Job", "a", in("{api-group}/{kind}-{namespace}-{name}")), node("Job", "b", after("batch/Job-{namespace}-a"))},
			want:  []string{"a < b"},
		},
		"bindings": {
			nodes: []Node{node("Job", "a"), node("Job", "b")},
			opts:  Options{Bindings: []Binding{{Matches: named("a"), Group: "g-{name}"}, {Matches: named("b"), Rules: []string{"upsert after upserting g-a"}}}},
			want:  []string{"a < b"},
		},
		"the last optional binding wins": {
			nodes: []Node{node("Job", "a", in("a")), node("Job", "b", in("b")), node("Job", "c")},
			opts: Options{Bindings: []Binding{
				optional("upsert after upserting a", "b"), optional("upsert after upserting b", "a"), optional("upsert after upserting a", "c"),
			}},
			want: []string{"b < a", "a < c"},
		},
		"a user's optional rule beats a built-in one": {
			nodes: []Node{node("Job", "job", in("job")), node("ConfigMap", "cm")},
			opts:  Options{Bindings: []Binding{optional("upsert after upserting job", "cm")}},
			want:  []string{"job < cm"},
		},
		"only the offending pair is dropped": {
			nodes: []Node{node("Job", "job", in("job")), node("ConfigMap", "cm", after("job")), node("Secret", "secret"), node("Deployment", "web")},
			want:  []string{"job < cm", "secret < job", "cm < web"},
		},
		"a foreign object neither has rules nor matches them": {
			nodes: []Node{node("Pod", "pod", deleted, foreign, in("g"), rule("nonsense")), node("Job", "job", deleted, rule("delete after deleting g"))},
			want:  []string{"pod | job"},
		},

		"the worst order": {
			nodes: []Node{node("Deployment", "web"), node("Widget", "widget"), crd(), node("Namespace", "shop"), node("Namespace", "other")},
			want:  []string{"shop < web", "shop < widget", "crd < widget", "crd | web", "other | web"},
		},
		"prerequisites, in current API versions": {
			nodes: []Node{
				node("Deployment", "web"), node("Service", "svc"), node("PodDisruptionBudget", "pdb"), node("RuntimeClass", "runtime"),
				node("StorageClass", "class"), node("PersistentVolumeClaim", "claim"), node("Role", "role"), node("RoleBinding", "binding"),
			},
			want: []string{"pdb < web", "runtime < web", "class < claim", "claim < web", "role < binding", "binding < svc", "svc | web", "pdb | role"},
		},
		"disabling defaults frees from all but the last two rules": {
			nodes: []Node{node("Namespace", "shop"), node("Job", "job", noDefaults), node("ConfigMap", "cm", noDefaults)},
			want:  []string{"shop | job", "cm < job"},
		},
		"an unbound claim does not hold its pod": {
			nodes: []Node{node("PersistentVolumeClaim", "claim", unready), node("Deployment", "web")},
			want:  []string{"claim | web"},
		},
		"built-in deletion order": {
			nodes: []Node{
				node("Widget", "widget", deleted), crd(deleted), node("Deployment", "operator", deleted),
				node("ServiceAccount", "account", deleted), node("Namespace", "shop", deleted), node("App", "app", deleted),
			},
			want: []string{"widget < crd", "crd < operator", "account < shop", "app < account"},
		},

		"custom resources go before what their operator may need": {
			nodes: []Node{
				node("Widget", "widget", deleted), node("Deployment", "operator", deleted), node("Service", "svc", deleted),
				node("Secret", "secret", deleted), node("ClusterRole", "role", deleted), node("Namespace", "shop", deleted),
				node("APIService", "api", deleted), node(webhook, "hook", deleted), node("PersistentVolumeClaim", "claim", deleted),
			},
			want: []string{"widget < operator", "widget < svc", "widget < secret", "widget < role", "widget < shop", "widget < api", "hook < widget", "widget | claim"},
		},
		"so do those that the operator made for them": {
			nodes: []Node{
				node("Widget", "widget", deleted, withUID), node("Deployment", "operator", deleted, withUID),
				node("Widget", "child", deleted, foreign, withUID, ownedBy("widget")), node("Widget", "grandchild", deleted, foreign, ownedBy("child")),
				node("Widget", "endpoint", deleted, foreign, ownedBy("operator")),
				node("Widget", "late", deleted, withUID, rule("delete after deleting web")), node("Deployment", "web", deleted, in("web")),
				node("Widget", "late-child", deleted, foreign, ownedBy("late")),
			},
			want: []string{"child < operator", "grandchild < operator", "endpoint | operator", "web < late-child"},
		},
		"also in a prune, unless the user says otherwise": {
			nodes: []Node{
				node("Widget", "widget", deleted), node("Widget", "late", deleted, rule("delete after deleting web")), node("Widget", "free", deleted, noDefaults),
				node("Deployment", "operator", deleted), node("Deployment", "web", deleted, in("web")), node("ConfigMap", "cm"),
			},
			want: []string{"cm < widget", "widget < operator", "web < late", "late < operator", "free | operator"},
		},

		"inferred upserts hold without the defaults": {
			nodes: []Node{node("ClusterRoleBinding", "binding", noDefaults, roleRef("ClusterRole", "role")), node("ClusterRole", "role"), node("ClusterRole", "other")},
			want:  []string{"role < binding", "other | binding"},
		},
		"a custom resource follows its CRD without the defaults": {
			nodes: []Node{node("Widget", "widget", noDefaults), crd()},
			want:  []string{"crd < widget"},
		},
		"inferred edges yield": {
			nodes: []Node{node("RoleBinding", "binding", in("b"), roleRef("Role", "role")), node("Role", "role", after("b"))},
			want:  []string{"binding < role"},
		},
		"a token follows its account": {
			nodes: []Node{
				node("Secret", "token", set("type", "kubernetes.io/service-account-token"), annotated("kubernetes.io/service-account.name", "robot")),
				node("Secret", "plain", annotated("kubernetes.io/service-account.name", "robot")), node("ServiceAccount", "robot"),
			},
			want: []string{"robot < token", "robot | plain"},
		},
		"webhooks and APIServices follow their server": {
			nodes: []Node{
				node(webhook, "hook", calls), node("APIService", "api", serves),
				node("Service", "svc", selects), node("Deployment", "server", selected), node("Deployment", "web"),
			},
			want: []string{"server < hook", "svc < hook", "server < api", "web | hook"},
		},
		"a webhook's update may cure its unchanged server": {
			nodes: []Node{node(webhook, "old", calls, exists), node(webhook, "new", calls), node("Service", "svc", selects), node("Deployment", "server", selected, unready)},
			want:  []string{"server | old", "server < new"},
		},
		"deleting what the API server calls": {
			nodes: []Node{
				node("Namespace", "shop", deleted), node("Service", "svc", selects, deleted), node("Deployment", "server", selected, deleted),
				node(webhook, "hook", calls, deleted), node("APIService", "api", serves, deleted),
			},
			want: []string{"hook < server", "hook < api", "api < server", "api < svc", "api < shop"},
		},
		"permissions go last, and bindings before their roles": {
			nodes: []Node{
				node("Role", "role", deleted), node("RoleBinding", "binding", roleRef("Role", "role"), deleted),
				node("ClusterRole", "crole", deleted), node("ClusterRoleBinding", "cbinding", roleRef("ClusterRole", "crole"), deleted),
				node("Deployment", "web", deleted), node("Namespace", "shop", deleted), node("PersistentVolume", "volume", deleted),
			},
			want: []string{"web < binding", "binding < role", "binding < shop", "shop < cbinding", "cbinding < crole", "volume | shop"},
		},

		"pruning follows upserts, unchanged ones too": {
			nodes: []Node{node("Deployment", "old", deleted), node("Deployment", "new", unready), node("Pod", "pod", deleted, foreign)},
			want:  []string{"new < old", "new < pod"},
		},
		"rules decide over pruning": {
			nodes: []Node{node("Job", "old", deleted, in("old")), node("Job", "new", rule("upsert after deleting old")), node("Job", "other"), node("Job", "stale", deleted)},
			want:  []string{"old < new", "other < old", "new < stale"},
		},
		"prune first": {
			nodes: []Node{node("Job", "old", deleted), node("Job", "new", in("new")), node("Job", "late", deleted, rule("delete after upserting new"))},
			opts:  Options{PruneFirst: true},
			want:  []string{"old < new", "new < late"},
		},
		"a node port is freed just in time, and takes no CRD along": {
			nodes: []Node{
				node("Service", "old", nodePort(30080), deleted), node("Service", "new", nodePort(30080), after("migration")),
				node("Job", "migration", in("migration")), node("Deployment", "web"), node("Service", "stale", nodePort(30081), deleted), crd(deleted),
			},
			want: []string{"old < new", "migration < old", "web | old", "new < stale", "web < crd"},
		},
		"a cluster IP is freed, but None is no address": {
			nodes: []Node{
				node("Service", "old", set("spec.clusterIPs", []any{"10.0.0.9"}), deleted), node("Service", "new", set("spec.clusterIP", "10.0.0.9")),
				node("Service", "headless", set("spec.clusterIP", "None"), deleted), node("Service", "renamed", set("spec.clusterIP", "None")),
			},
			want: []string{"old < new", "renamed < headless"},
		},
		"a node port passes from one Service to another": {
			nodes: []Node{
				node("Service", "taker", nodePort(30080)),
				node("Service", "giver", nodePort(30081), exists, func(n *Node) { n.Live = node("Service", "giver", nodePort(30080)).Object }),
			},
			want: []string{"giver < taker"},
		},
		"a changed quota comes before the prerequisites that it bounds": {
			nodes: []Node{
				node("PersistentVolumeClaim", "claim"), node("ConfigMap", "cm"), node("Secret", "present", exists),
				node("ResourceQuota", "raised", exists), node("LimitRange", "new"),
			},
			want: []string{"raised < claim", "raised < cm", "raised | present", "new | claim"},
		},
		"a dropped webhook goes first": {
			nodes: []Node{node(webhook, "hook", deleted), node("ConfigMap", "cm"), node("Deployment", "server", deleted)},
			want:  []string{"hook < cm", "cm < server"},
		},
	} {
		t.Run(name, func(t *testing.T) { expectOrder(t, mustBuild(t, c.nodes, c.opts), c.want...) })
	}
}

func TestFreed(t *testing.T) {
	g := mustBuild(t, []Node{
		node("Service", "a", nodePort(30001)), node("Service", "old-a", nodePort(30001), deleted),
		node("Service", "b", nodePort(30002), in("b")), node("Service", "old-b", nodePort(30002), deleted, rule("delete after upserting b")),
	}, Options{})
	if got := g.Freed(0); !slices.Equal(got, []int{1}) {
		t.Errorf("Freed(a) = %v, want [1]", got)
	}
	if got := g.Freed(2); len(got) > 0 {
		t.Errorf("Freed(b) = %v, though a rule puts the deletion later", got)
	}
}

func TestWhy(t *testing.T) {
	job := node("Job", "job", in("job"))
	web := node("Deployment", "web", annotated(object.AnnotationChangeRule, "upsert after upserting job"))
	web.Object.Source.Position = object.Position{File: "web.yml", Line: 7}
	g := mustBuild(t, []Node{node("Job", "old", deleted), web, job}, Options{})

	if hops := g.Why(2, 1); hops != nil {
		t.Errorf("the Job follows the Deployment by %v", hops)
	}
	if hops := g.Why(0, 2); len(hops) != 1 || hops[0].Reason.String() != "pruning follows the upserts (built-in)" {
		t.Errorf("want the direct hop, got %v", hops)
	}
	reason := g.Why(1, 2)[0].Reason
	if got, want := reason.String()+" "+reason.Position().String(), "upsert after upserting job (annotation kapp.k14s.io/change-rule) web.yml:7"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestCycleThroughSettledNodeKeepsTheOrderAmongChanges(t *testing.T) {
	g, problems := Build([]Node{
		node("Job", "a", in("a"), after("s")), node("Job", "b", in("b"), after("a")),
		node("Job", "s", in("s"), after("b"), after("x"), settled), node("Job", "x", in("x"), unready),
	}, Options{})
	if len(problems) != 1 || problems[0].Kind != Cycle || !problems[0].Warning || len(problems[0].Loop) != 3 {
		t.Fatalf("want one warning of a loop of three, got %+v", problems)
	}
	expectOrder(t, g, "a < b", "x < a")
}
