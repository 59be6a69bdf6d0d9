package admit

import (
	"testing"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

func TestHookAnnotations(t *testing.T) {
	hook, unknown := annotation(object.AnnotationHook, "pre-install,failure"), annotation(object.AnnotationHook, "soon")
	weight := func(value string) edit { return annotation(object.AnnotationHookWeight, value) }
	policy := func(value string) edit { return annotation(object.AnnotationHookDeletePolicy, value) }
	decide(t, []decision{
		{name: "5 a hook", user: stranger, now: service(hook, weight("-1"), policy("hook-failed"))},
		{name: "5 unknown event", user: stranger, now: service(unknown), want: "deny hook"},
		{name: "5 by update", user: stranger, old: service(hook), now: service(unknown), want: "deny hook"},
		{name: "5 weight", user: stranger, old: service(hook), now: service(hook, weight("heavy")), want: "deny hook"},
		{name: "5 policy", user: stranger, old: service(hook), now: service(hook, policy("never")), want: "deny hook"},
		{name: "5 versioned", user: stranger, old: service(versioned), now: service(versioned, hook), want: "deny hook"},
		{name: "5 a weight without a hook", user: stranger, now: service(weight("1")), want: "warn hook"},
		{name: "5 not Helm's", user: stranger, now: service(group("a"), annotation("helm.sh/hook", "soon"))},
		{name: "1 an old mistake", user: stranger, old: service(unknown), now: service(unknown, weight("1"))},
		{name: "5 a new mistake beside it", user: stranger, old: service(unknown), now: service(unknown, weight("heavy")), want: "deny hook"},
		{name: "3 a copy", user: stranger, now: service(controlled, unknown)},
		{name: "6 automation", user: controller, now: service(unknown), want: "warn hook"},
	})
}
