package admit

import (
	"errors"
	"strings"
	"testing"

	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/graph"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
	"github.com/kubectlkapp/kubectl-kapp/shared/record"
)

// decision is one case of a row in docs/webhook.md, whose number starts its name.
type decision struct {
	name     string
	user     string
	old, now *object.Object
	// want lists "deny CODE" and "warn CODE"; it is empty for a silent admission.
	want   string
	dryRun bool
	world  func(*world)
}

func decide(t *testing.T, decisions []decision) {
	t.Helper()
	for _, d := range decisions {
		t.Run(d.name, func(t *testing.T) {
			facts := newWorld()
			if d.world != nil {
				d.world(facts)
			}
			request := Request{Object: d.now, Old: d.old, DryRun: d.dryRun}
			request.User.Username = d.user
			verdict := Decide(t.Context(), request, facts)

			var got []string
			for _, finding := range verdict {
				got = append(got, map[check.Severity]string{check.Error: "deny ", check.Warning: "warn "}[finding.Severity]+string(finding.Code))
				if finding.Severity == check.Error && finding.Remedy == "" {
					t.Errorf("a denial without a remedy: %s", finding)
				}
			}
			if strings.Join(got, ", ") != d.want {
				t.Errorf("got %q, want %q: %v", got, d.want, verdict)
			}
			if lenient := verdict.Lenient(); lenient.Denial() != "" || len(lenient.Warnings()) != len(verdict) {
				t.Errorf("in warn mode: %v", lenient)
			}
			if d.dryRun && d.want == "warn dangling-group" && !check.SettledBySummary(verdict.Warnings()[0]) {
				t.Errorf("a deploy would not recognise %q", verdict.Warnings())
			}
		})
	}
}

var (
	malformed  = rule("upsert after database")
	misspelt   = rule(afterGroup("databse"))
	versioned  = annotation(object.AnnotationVersioned, "")
	inShop     = ownedBy(shop)
	controlled = set([]any{map[string]any{"controller": true}}, "metadata", "ownerReferences")
	errDown    = errors.New("down")
)

func TestEarlyEnds(t *testing.T) {
	inherited := annotation(object.AnnotationIdentity, deployment().Identity())
	decide(t, []decision{
		{name: "1 terminating", user: stranger, old: service(inShop), now: service(malformed, set("now", "metadata", "deletionTimestamp"))},
		{name: "1 nothing watched changed", user: stranger, old: service(inShop, malformed), now: service(inShop, malformed, label("team", "a")),
			world: func(w *world) { w.cacheErr = errDown }},
		{name: "1 an old mistake", user: stranger, old: service(inShop, malformed), now: service(inShop, malformed, group("other"))},
		{name: "2 cold cache", user: stranger, now: service(inShop, malformed), want: "warn unchecked", world: func(w *world) { w.cacheErr = errDown }},
		{name: "2 failed access review", user: stranger, now: service(inShop), want: "warn unchecked", world: func(w *world) { w.accessErr = errDown }},
		{name: "2 failed reread", user: stranger, now: service(inShop), want: "warn unchecked", world: func(w *world) { w.rereadErr = errDown }},
		{name: "3 another's identity", user: stranger, now: service(labelled(shop), inherited, malformed)},
		{name: "3 malformed identity", user: stranger, now: service(labelled(shop), annotation(object.AnnotationIdentity, "x"), malformed)},
		{name: "3 controller owner", user: stranger, now: service(labelled(shop), controlled, malformed)},
		{name: "3 not with its own identity", user: stranger, now: service(inShop, controlled), want: "deny joins-app"},
		{name: "3 not if it was owned", user: stranger, old: service(inShop), now: service(inherited), want: "deny leaves-app"},
		{name: "3 not a record", user: stranger, now: appRecord("forged", shop, nil, controlled), want: "deny duplicate-record"},
	})
}

func TestAnnotations(t *testing.T) {
	instance := generated("run-", "run-x7k2p")
	long := strings.Repeat("a", 60)
	decide(t, []decision{
		{name: "4 malformed rule", user: stranger, now: service(malformed), want: "deny malformed-rule"},
		{name: "4 malformed group", user: stranger, now: service(group("no spaces")), want: "deny malformed-group"},
		{name: "4 unknown placeholder", user: stranger, now: service(group("a-{colour}")), want: "deny malformed-group"},
		{name: "4 placeholder", user: stranger, now: service(group("a-{name}"))},
		{name: "4 self-cycle", user: stranger, now: service(group("a"), rule(afterGroup("a"))), want: "deny cycle"},
		{name: "5 versioned", user: stranger, now: service(instance, versioned), want: "deny " + string(check.CodeGenerateName)},
		{name: "5 exists", user: stranger, now: service(instance, annotation(object.AnnotationExists, "")), want: "deny " + string(check.CodeGenerateName)},
		{name: "5 noop under a cut prefix", user: stranger, now: service(generated(long, long[:58]+"x7k2p"), annotation(object.AnnotationNoop, "")),
			want: "deny " + string(check.CodeGenerateName)},
		{name: "5 a version's name", user: stranger, now: service(generated("cfg-", "cfg-ver-1"), versioned)},
		{name: "5 only on create", user: stranger, old: service(instance), now: service(instance, versioned)},
		{name: "6 automation's rule", user: controller, now: service(malformed), want: "warn malformed-rule"},
		{name: "6 automation's instance", user: controller, now: service(instance, versioned), want: "warn " + string(check.CodeGenerateName)},
		{name: "6 not with an identity", user: controller, now: service(identified, malformed), want: "deny malformed-rule"},
		{name: "7 delete self-cycle", user: stranger, now: service(group("a"), rule("delete before deleting a")), want: "warn delete-cycle"},
		{name: "9 no series", user: deployer, now: service(instance, inShop), want: "warn no-series"},
		{name: "9 kapp's first write", user: deployer, want: "warn no-series",
			now: service(instance, labelled(shop), annotation(object.AnnotationIdentity, "v1;ns//Service/run-*;v1"))},
		{name: "9 in a series", user: deployer, now: service(instance, inShop, label(object.LabelSeries, "a"))},
	})
}

func TestReferences(t *testing.T) {
	newTemplate := set("old", "spec", "template", "metadata", "name")
	decide(t, []decision{
		{name: "8 dangling", user: stranger, old: service(inShop), now: service(inShop, misspelt), want: "deny dangling-group"},
		{name: "8 declared", user: stranger, old: service(inShop), now: service(inShop, rule(afterGroup("web")))},
		{name: "8 optional", user: stranger, old: service(inShop), now: service(inShop, misspelt, annotation(object.AnnotationOptionalGroups, "databse"))},
		{name: "8 cycle", user: stranger, old: service(inShop, group("database")), now: service(inShop, group("database"), rule(afterGroup("web"))), want: "deny cycle"},
		{name: "8 no summary", user: stranger, old: service(ownedBy(blog)), now: service(ownedBy(blog), misspelt)},
		{name: "8 the cache lags", user: deployer, now: service(inShop, misspelt),
			world: func(w *world) { w.live[shop][0].Summary = summary(class(graph.OpUpsert, "databse")) }},
		{name: "8 several records", user: stranger, old: service(inShop), now: service(inShop, misspelt),
			world: func(w *world) { w.cached[shop] = append(w.cached[shop], App{Name: "copy"}) }},
		{name: "8a rollout undo", user: stranger, old: deployment(inShop), now: deployment(inShop, misspelt, newTemplate), want: "warn dangling-group"},
		{name: "8a same template", user: stranger, old: deployment(inShop), now: deployment(inShop, misspelt), want: "deny dangling-group"},
		{name: "8b dry run", user: deployer, dryRun: true, old: service(inShop), now: service(inShop, misspelt), want: "warn dangling-group"},
		{name: "8c no app", user: stranger, now: service(misspelt), want: "warn dangling-group"},
		{name: "8c a neighbour's group", user: stranger, now: service(rule(afterGroup("database")))},
	})
}

func TestOwnership(t *testing.T) {
	orphaned := label(object.LabelOrphaned, "")
	decide(t, []decision{
		{name: "10 label alone", user: stranger, old: service(), now: service(labelled(shop), group("a"))},
		{name: "11 deploy", user: deployer, now: service(inShop)},
		{name: "11 planted", user: stranger, now: service(inShop), want: "deny joins-app"},
		{name: "11 by automation", user: controller, now: service(inShop), want: "deny joins-app"},
		{name: "11 in two writes", user: stranger, old: service(labelled(shop)), now: service(inShop), want: "deny joins-app"},
		{name: "11 unrecorded", user: stranger, now: service(ownedBy(unrecorded))},
		{name: "11 a label app", user: stranger, now: service(ownedBy("label"))},
		{name: "11 record just deleted", user: stranger, now: service(inShop), world: func(w *world) { delete(w.live, shop) }},
		{name: "11 any record will do", user: blogger, now: service(inShop),
			world: func(w *world) { w.cached[shop] = append(w.cached[shop], App{Name: "blog"}) }},
		{name: "12 second rollout undo", user: stranger, old: deployment(labelled(shop)), now: deployment(inShop), want: "warn joins-app"},
		{name: "12 not with a new label", user: stranger, old: deployment(), now: deployment(inShop), want: "deny joins-app"},
		{name: "13 rights on both", user: admin, old: service(inShop), now: service(ownedBy(blog))},
		{name: "13 rights on the new app", user: blogger, old: service(inShop), now: service(ownedBy(blog)), want: "deny changes-app"},
		{name: "13 rights on the old app", user: deployer, old: service(inShop), now: service(ownedBy(blog)), want: "deny joins-app"},
		{name: "13 to no app", user: controller, old: service(inShop), now: service(ownedBy("mine")), want: "deny changes-app"},
		{name: "14 orphaning", user: deployer, old: service(inShop), now: service(identified, orphaned)},
		{name: "15 replace", user: deployer, old: service(inShop), now: service(), want: "warn leaves-app"},
		{name: "15 automation", user: controller, old: service(inShop), now: service(identified, orphaned), want: "warn leaves-app"},
		{name: "16 label removed", user: stranger, old: service(inShop), now: service(identified), want: "deny leaves-app"},
		{name: "16 orphaning", user: stranger, old: service(inShop), now: service(identified, orphaned), want: "deny leaves-app"},
		{name: "16 unrecorded", user: stranger, old: service(ownedBy(unrecorded)), now: service(identified)},
		{name: "17 identity lost", user: stranger, old: service(inShop), now: service(labelled(shop)), want: "warn identity-lost"},
	})
}

func TestRecords(t *testing.T) {
	atRest := appRecord("shop", shop, shopSummary)
	deploying := func(classes ...graph.Class) *object.Object {
		return appRecord("shop", shop, summary(classes...), opened)
	}
	typo := summary(class(graph.OpUpsert, "database"), class(graph.OpUpsert, "web", afterGroup("databse")))
	future := set(`{"version":99,"classes":7}`, "data", record.KeySummary)
	unlabelled := func(o *object.Object) { object.Remove(o.Content, "metadata", "labels") }
	decide(t, []decision{
		{name: "18 forgery", user: stranger, now: appRecord("forged", shop, nil), want: "deny duplicate-record"},
		{name: "18 by update", user: blogger, old: appRecord("blog", blog, nil), now: appRecord("blog", shop, nil), want: "deny duplicate-record"},
		{name: "18 by labelling", user: stranger, old: appRecord("forged", shop, nil, unlabelled), now: appRecord("forged", shop, nil), want: "deny duplicate-record"},
		{name: "18 rename", user: deployer, now: appRecord("store", shop, shopSummary)},
		{name: "18 recreated", user: stranger, now: appRecord("shop", shop, nil)},
		{name: "19 bad spec", user: deployer, old: atRest, now: appRecord("shop", shop, nil, set("{", "data", record.KeySpec)), want: "warn unreadable-record"},
		{name: "19 unknown version", user: deployer, old: atRest, now: appRecord("shop", shop, nil, future), want: "warn unreadable-record"},
		{name: "19 only once", user: deployer, old: appRecord("shop", shop, nil, future), now: appRecord("shop", shop, nil, future, opened)},
		{name: "20 malformed rule", user: deployer, old: atRest, now: deploying(class(graph.OpUpsert, "web", "soon")), want: "deny malformed-rule"},
		{name: "20 cycle", user: deployer, old: atRest, want: "deny cycle",
			now: deploying(class(graph.OpUpsert, "a", afterGroup("b")), class(graph.OpUpsert, "b", afterGroup("a")))},
		{name: "20 cycle through an unchanged object", user: deployer, old: atRest,
			now: deploying(class(graph.OpKeep, "a", afterGroup("b")), class(graph.OpUpsert, "b", afterGroup("a")))},
		{name: "21 typo", user: deployer, old: atRest, now: deploying(typo.Classes...), want: "deny dangling-group"},
		{name: "22 deleting target", user: deployer, old: atRest, now: deploying(class(graph.OpUpsert, "web", "upsert after deleting old")), want: "warn dangling-group"},
		{name: "22 group has gone", user: deployer, old: atRest, now: deploying(class(graph.OpUpsert, "web", afterGroup("database"))), want: "warn dangling-group"},
		{name: "23 first deploy", user: stranger, now: appRecord("new", unrecorded, typo, opened), want: "deny dangling-group"},
		{name: "23 restore", user: stranger, now: appRecord("new", unrecorded, typo), want: "warn dangling-group"},
		{name: "24 summary removed", user: deployer, old: atRest, now: appRecord("shop", shop, nil, opened)},
		{name: "24 summary unchanged", user: deployer, old: appRecord("shop", shop, typo), now: deploying(typo.Classes...)},
	})
}

func TestRepliesAreBounded(t *testing.T) {
	huge := check.Finding{Severity: check.Error, Message: strings.Repeat("é\n\t", 1<<18), Remedy: "mend it"}
	var verdict Verdict
	for range 50 {
		verdict = append(verdict, huge)
	}
	if denial := verdict.Denial(); len(denial) > 32<<10 || !strings.HasSuffix(denial, "mend it\nand 40 more") {
		t.Errorf("a denial of %d bytes ends in %q", len(denial), denial[len(denial)-30:])
	}
	if warnings := strings.Join(verdict.Lenient().Warnings(), ""); len(warnings) > 4096 || strings.ContainsAny(warnings, "\n\t") {
		t.Errorf("the API server would cut or drop %q", warnings)
	}
}
