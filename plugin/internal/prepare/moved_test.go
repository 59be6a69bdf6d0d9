package prepare

import (
	"strings"
	"testing"
)

func TestReferencesLeftBehind(t *testing.T) {
	const (
		account = "{apiVersion: v1, kind: ServiceAccount, metadata: {name: a, namespace: old}}\n---\n"
		service = "service: {name: s, namespace: old}"
	)
	binding := func(subject string) string {
		return "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: b},\nsubjects: [{" + subject + "}]}"
	}
	into := Placement{Into: "new"}
	for name, c := range map[string]struct {
		input     string
		placement Placement
		want      string
	}{
		"subject":    {binding("kind: ServiceAccount, name: a, namespace: old"), into, "ServiceAccount 'a'"},
		"mapped":     {binding("kind: ServiceAccount, name: other, namespace: old"), Placement{Map: map[string]string{"old": "new"}}, "ServiceAccount 'other'"},
		"user":       {binding("kind: User, name: 'system:serviceaccount:old:a'"), into, "ServiceAccount 'a'"},
		"group":      {binding("kind: Group, name: 'system:serviceaccounts:old'"), into, "every ServiceAccount"},
		"webhook":    {"{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: w},\nwebhooks: [{clientConfig: {" + service + "}}]}", into, "Service 's'"},
		"APIService": {"{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.x.io},\nspec: {" + service + "}}", into, "Service 's'"},
		"conversion": {"{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: d},\nspec: {conversion: {webhook: {clientConfig: {" + service + "}}}}}", into, "Service 's'"},
		"not moved":  {binding("kind: ServiceAccount, name: a, namespace: old"), Placement{}, ""},
		"in place":   {binding("kind: ServiceAccount, name: a, namespace: old"), Placement{Into: "old"}, ""},
		"corrected":  {binding("kind: ServiceAccount, name: a, namespace: new"), into, ""},
		"elsewhere":  {binding("kind: ServiceAccount, name: a, namespace: monitoring"), into, ""},
	} {
		t.Run(name, func(t *testing.T) {
			c.placement.Default, c.placement.Scope = "home", OfflineScope
			_, findings := Place(parseAll(t, account+c.input), c.placement)
			if c.want == "" {
				wantEqual(t, len(findings), 0)
			} else if len(findings) != 1 || findings.Err() != nil || findings[0].Position.Line != 4 ||
				!strings.Contains(findings[0].Message, c.want+" in namespace 'old', whose objects go to 'new'") {
				t.Errorf("got %v", findings)
			}
		})
	}
}
