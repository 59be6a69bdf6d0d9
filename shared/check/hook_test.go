package check

import (
	"strings"
	"testing"
)

func TestHook(t *testing.T) {
	for annotations, want := range map[string]string{
		"": "",
		"hook=pre-install,post-install,pre-upgrade,post-upgrade,pre-rollback,post-rollback,pre-delete,post-delete": "",
		"hook=Test, test-success, FAILURE;hook-weight=-5":                                                          "",
		"hook=test;hook-delete-policy=before-hook-creation, hook-succeeded,hook-failed":                            "",
		"helm.sh/hook=soon;helm.sh/hook-weight=heavy;argocd.argoproj.io/hook=soon":                                 "",

		"hook=":                                   "error hook: a.yml:3",
		"hook=,":                                  "error hook: 'pre-install'",
		"hook=pre-install,pre-instal":             "error hook: pre-instal\"",
		"hook=PreSync":                            "error hook: PreSync",
		"hook=test;hook-weight=1.5":               "error hook: an integer",
		"hook=test;hook-weight=":                  "error hook: an integer",
		"hook=test;hook-delete-policy=":           "error hook: 'hook-succeeded'",
		"hook=test;hook-delete-policy=HookFailed": "error hook: 'hook-failed'",
		"hook=test;exists=":                       "error hook: kapp.k14s.io/exists",
		"hook=test;noop=":                         "error hook: kapp.k14s.io/noop",
		"hook=test;versioned=":                    "error hook: kapp.k14s.io/versioned",

		"hook-weight=1": "warning hook: no effect",
		"helm.sh/hook=test;hook-delete-policy=hook-failed": "warning hook: no effect",
	} {
		o := job("a", strings.FieldsFunc(annotations, func(r rune) bool { return r == ';' })...)
		var wanted []string
		if want != "" {
			wanted = append(wanted, want)
		}
		expect(t, annotations, Hook(o, nil), wanted...)
		expect(t, annotations+" in a manifest", Manifest(o), wanted...)
		expect(t, annotations+" as before", Hook(o, o))
	}
}

func TestOnlyNewMistakesInAHookCount(t *testing.T) {
	old := job("a", "hook=soon")
	expect(t, "another annotation", Hook(job("a", "hook=soon", "hook-weight=heavy"), old), "error hook: heavy")
	expect(t, "another value", Hook(job("a", "hook=later"), old), "error hook: later")
}
