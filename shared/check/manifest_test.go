package check

import (
	"testing"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

func TestValues(t *testing.T) {
	const minimum = "apps-v1-deployment-wait-minimum-replicas-available="
	for _, good := range []string{
		"num-versions=1", "generate=on-change", "foreign-fields=keep", "nonce=", "renew-duration=1h30m", "deploy-logs=",
		"deploy-logs=for-existing", "disable-associated-resources-wait=", minimum + "2", minimum + "50%", "update-strategy=nonsense",
	} {
		expect(t, good, Manifest(job("a", good)))
	}
	for _, bad := range []string{
		"num-versions=0", "num-versions=two", "generate=never", "foreign-fields=yes", "nonce=1", "renew-duration=1d",
		"deploy-logs=true", "disable-associated-resources-wait=true", minimum, minimum + "half", minimum + "5%%",
	} {
		expect(t, bad, Manifest(job("a", bad)), "error annotation-value: a.yml:3: Expected annotation 'kapp.k14s.io/")
	}
}

func TestGenerateName(t *testing.T) {
	for _, key := range []string{"exists", "noop", "versioned"} {
		o := job("a", key)
		object.Set(o.Content, "run-", "metadata", "generateName")
		expect(t, key+" with a name", Manifest(o))
		object.Remove(o.Content, "metadata", "name")
		expect(t, key, Manifest(o), "error generate-name: job/run-*")
	}
}

func TestStrategies(t *testing.T) {
	expect(t, "known", Strategies(job("a", "create-strategy=fallback-on-update-or-noop", "update-strategy=", "delete-strategy=orphan")))
	expect(t, "unknown", Strategies(job("a", "create-strategy=skip", "update-strategy=replace", "delete-strategy=keep")),
		"error unknown-strategy: create-strategy", "error unknown-strategy: 'always-replace'", "error unknown-strategy: 'orphan'")
}

func TestSpelling(t *testing.T) {
	for annotation, want := range map[string]string{
		"change-rule.db":           "",
		"versioned-explicit-ref.a": "",
		"kbld.k14s.io/images":      "",
		"app.k8s.io/name":          "",
		"chnage-rule":              `did you mean "kapp.k14s.io/change-rule"?`,
		"change-groups.db":         `did you mean "kapp.k14s.io/change-group.db"?`,
		"versioned.a":              `did you mean "kapp.k14s.io/versioned"?`,
		"kapp.k8s.io/noop":         `did you mean "kapp.k14s.io/noop"?`,
		"config":                   "only works as a label",
		"colour":                   "has no effect",
	} {
		if want == "" {
			expect(t, annotation, Spelling(job("a", annotation)))
		} else {
			expect(t, annotation, Spelling(job("a", annotation)), "warning unknown-key: "+want)
		}
	}
	o := job("a")
	o.SetLabel(object.AnnotationChangeGroup, "db")
	object.Set(o.Content, "", "spec", "template", "metadata", "annotations", object.Prefix+"deploy-log")
	expect(t, "label and template", Spelling(o), "warning unknown-key: only works as an annotation", `warning unknown-key: deploy-logs"?`)
}

func TestNearest(t *testing.T) {
	known := []string{"example.com/db", "example.com/migrations", "example.com/web", "step-1", "step-12"}
	for name, want := range map[string]string{
		"example.com/migration": "example.com/migrations",
		"example.com/Web":       "example.com/web",
		"example.com/bd":        "example.com/db",
		"example.org/web":       "example.com/web",
		"migrations":            "example.com/migrations",
		"step-123":              "step-12",
		"example.com/api":       "",
		"":                      "",
	} {
		if got := Nearest(name, known); got != want {
			t.Errorf("Nearest(%q) = %q, want %q", name, got, want)
		}
	}
}
