//go:build unix

package e2e

import (
	"fmt"
	"strings"
	"testing"
)

const (
	permissionsRefused = `running preflight check "PermissionValidation": `
	preflightSecret    = "{apiVersion: v1, kind: Secret, metadata: {name: token}}\n"
)

func preflightConfig(rules string) string {
	return "---\n{apiVersion: kapp.k14s.io/v1alpha1, kind: Config, preflightRules: [" + rules + "]}\n"
}

func preflightRole(kind, name, rule string) string {
	return fmt.Sprintf("---\n{apiVersion: rbac.authorization.k8s.io/v1, kind: %s, metadata: {name: %s}, rules: [%s]}\n", kind, name, rule)
}

func preflightBinding(role string) string {
	return fmt.Sprintf("---\n{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: %[1]s}, "+
		"roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: %[1]s}, subjects: [{kind: ServiceAccount, name: default}]}\n", role)
}

func preflightCRD(scope, version, fields string) string {
	return fmt.Sprintf(`---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.$NS.example.com}
spec:
  group: $NS.example.com
  scope: %s
  names: {kind: Widget, plural: widgets}
  versions:
  - {name: %s, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {%s}}}}}}
`, scope, version, fields)
}

// withEachReview runs a test once for each way in which PermissionValidation can ask.
func withEachReview(t *testing.T, test func(e *Env, config string)) {
	t.Parallel()
	for _, review := range []string{"SelfSubjectAccessReview", "SelfSubjectRulesReview"} {
		t.Run(review, func(t *testing.T) {
			test(New(t), preflightConfig("{name: PermissionValidation, config: {permissionValidatorResource: "+review+"}}"))
		})
	}
}

func TestPreflightNeedsExactlyTheVerbsOfThePlan(t *testing.T) {
	withEachReview(t, func(admin *Env, config string) {
		e := admin.Restricted(Allow("read,write", "configmaps"), Allow("read", "secrets"))
		e.Deploy(preflightSecret + config).Run().Exits(1).Contains(permissionsRefused + `not permitted to "create" /v1, Resource=secrets`)
		e.Deploy(preflightSecret+config, "--diff-run").Run().Exits(1).Contains(permissionsRefused)
		e.WantWrites()

		e.Grant(e.NS, Allow("create", "secrets"))
		e.Deploy(preflightSecret + config).Run().Exits(0)
		relabelled := strings.Replace(preflightSecret, "token", "token, labels: {a: b}", 1)
		e.Deploy(relabelled + config).Run().Exits(1).Contains(`not permitted to "update" /v1, Resource=secrets`).Lacks(`"create"`)
		e.Deploy("{apiVersion: v1, kind: ConfigMap, metadata: {name: other}}\n" + config).Run().Exits(1).Contains(`not permitted to "delete" /v1, Resource=secrets`)
	})
}

func TestPreflightFindsEscalation(t *testing.T) {
	const held, lacked = "{apiGroups: [''], resources: [configmaps], verbs: [get]}", "{apiGroups: [''], resources: [pods/log], verbs: [get]}"
	const rbac = ".rbac.authorization.k8s.io"
	withEachReview(t, func(admin *Env, config string) {
		e := admin.Restricted(Allow("read,write", "configmaps,roles"+rbac+",rolebindings"+rbac))
		modest := preflightBinding("modest") + preflightRole("Role", "modest", held) + config
		e.Deploy(modest).Run().Exits(0)

		grasping := preflightRole("Role", "grasping", lacked)
		e.Deploy(modest+grasping).Run().Exits(1).Contains(
			permissionsRefused+`potential privilege escalation, not permitted to "create" rbac.authorization.k8s.io/v1, Kind=Role`+"\n",
			`not permitted to "get" /, Resource=pods/log`)
		e.Grant(e.NS, Allow("escalate", "roles"+rbac))
		e.Deploy(modest + grasping).Run().Exits(0)

		bound := modest + grasping + preflightBinding("grasping")
		e.Deploy(bound).Run().Exits(1).Contains(`potential privilege escalation, not permitted to "create" rbac.authorization.k8s.io/v1, Kind=RoleBinding`)
		e.Grant(e.NS, Allow("bind", "roles"+rbac))
		e.Deploy(bound).Run().Exits(0)

		e.Grant("", Allow("read,write", "clusterroles"+rbac))
		e.Deploy(bound + preflightRole("ClusterRole", "$NS-urls", "{nonResourceURLs: [/healthz, /metrics], verbs: [get]}")).Run().Exits(1).
			Contains(`not permitted to "get" /metrics`).Lacks(`"get" /healthz`)
	})
}

func TestPreflightAllowsAKindThatTheDeployDefines(t *testing.T) {
	e := New(t)
	widget := "{apiVersion: $NS.example.com/v1, kind: Widget, metadata: {name: one}}\n"
	e.Deploy(widget+preflightCRD("Namespaced", "v1", ""), "--preflight", "PermissionValidation,CRDUpgradeSafety").Run().Exits(0)
	e.Kapp("delete", "-a", "app", "-y")
}

func TestPreflightGuardsCRDUpgrades(t *testing.T) {
	e := New(t)
	const size = "size: {type: integer, maximum: 9}"
	config := preflightConfig("{name: CRDUpgradeSafety}")
	e.Deploy(preflightCRD("Namespaced", "v1", size) + config).Run().Exits(0)

	e.Mark()
	tighter := preflightCRD("Namespaced", "v1", "size: {type: integer, maximum: 5}")
	for manifest, want := range map[string]string{
		preflightCRD("Cluster", "v1", size):    `"NoScopeChange" validation failed: scope changed from "Namespaced" to "Cluster"`,
		preflightCRD("Namespaced", "v2", size): `"NoStoredVersionRemoved" validation failed: stored version "v1" removed`,
		preflightCRD("Namespaced", "v1", ""):   `"NoExistingFieldRemoved" validation failed`,
		tighter:                                `"ChangeValidator" validation failed: version "v1", field "^.spec.size"`,
	} {
		e.Deploy(manifest+config).Run().Exits(1).Contains(
			`preflight checks failed: running preflight check "CRDUpgradeSafety": validation for safe CRD upgrades failed`,
			"CustomResourceDefinition widgets.$NS.example.com failed upgrade safety validation. "+want)
	}
	e.WantWrites()

	e.Deploy(preflightCRD("Namespaced", "v1", "size: {type: integer, maximum: 10, description: How big.}, colour: {type: string}") + config).Run().Exits(0)
	// The flag names the exact set of checks.
	e.Deploy(tighter+config, "--preflight", "PermissionValidation").Run().Exits(0)
	e.Kapp("delete", "-a", "app", "-y")
}

func TestPreflightRefusesBadSettings(t *testing.T) {
	e := New(t)
	e.Deploy(preflightSecret, "--preflight", "Permissions").Run().Exits(1).Contains(`unknown preflight check "Permissions"`)
	for rules, want := range map[string]string{
		"{name: Permissions}":                                                        "unknown preflight check",
		"{name: CRDUpgradeSafety}, {name: CRDUpgradeSafety}":                         "duplicate preflight check",
		"{name: PermissionValidation, config: {permissionValidatorResource: Guess}}": `unknown permissionValidatorResource "Guess"`,
	} {
		e.Deploy(preflightSecret + preflightConfig(rules)).Run().Exits(1).Contains(want).Matches(`:3\b`)
	}
	e.WantWrites()
	e.Deploy(preflightSecret + preflightConfig("{name: CRDUpgradeSafety, config: {strict: true}}")).Run().Exits(0).Contains(`has no option "strict"`)
}
