package config

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/shared/graph"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

const yamlHead = `# The built-in rules, as a Config. Yours are added after them.
# Not shown, because no rule can express it: an update keeps the fields and the
# metadata that the cluster and controllers own, webhooks' CA bundles pair by
# name, some order is inferred from the manifests, and readiness is built in.
apiVersion: ` + apiVersion + `
kind: ` + configKind + "\n"

// generatedSecretsRule says in ytt what keepGeneratedSecrets does.
const generatedSecretsRule = `- ytt:
    overlayContractV1:
      overlay.yml: |
        #@ load("@ytt:data", "data")
        #@ load("@ytt:overlay", "overlay")
        #@ live = data.values.existing
        #@ for field, infix in [("secrets", "-token-"), ("secrets", "-dockercfg-"), ("imagePullSecrets", "-dockercfg-")]:
        #@ names = [s.name for s in getattr(live, field, None) or [] if s.name.startswith(live.metadata.name + infix)]
        #@ if names:
        #@overlay/match by=overlay.all
        ---
        #@overlay/match missing_ok=True
        #@yaml/text-templated-strings
        (@= field @):
        #@overlay/match by="name", when=0
        - name: #@ names[-1]
        #@ end
        #@ end
  resourceMatchers:
  - apiGroupKindMatcher: {apiGroup: "", kind: ServiceAccount}
`

// BuiltinYAML returns the built-in rules as a valid Config document.
func BuiltinYAML() string {
	c := Builtin()
	out := &yamlWriter{}
	out.WriteString(yamlHead)

	out.section("rebaseRules")
	for _, rule := range c.builtinRebase {
		out.line(0, "- paths:")
		for _, path := range rule.paths {
			out.line(1, "- %s", path)
		}
		out.line(1, "type: copy")
		out.line(1, "sources: [%s, %s]", rule.sources[0], rule.sources[1])
		out.matchers(1, matchersKey, rule.matchers)
	}
	out.WriteString(generatedSecretsRule)
	out.pathRules("ownershipLabelRules", c.ownership)
	out.pathRules("labelScopingRules", c.scoping)
	out.templateRules(c.templates)
	out.pathRules("diffMaskRules", c.masks)
	out.pathRules("diffAgainstLastAppliedFieldExclusionRules", c.ignoredDrift)
	out.pathRules("diffAgainstExistingFieldExclusionRules", c.exclusions)
	out.order()
	return out.String()
}

// String returns the path as a Config writes it.
func (p Path) String() string {
	steps := make([]string, len(p))
	for i, s := range p {
		switch s.kind {
		case byKey:
			steps[i] = scalar(s.key)
		case byRegex:
			steps[i] = "{regex: " + strconv.Quote(s.regex.String()) + "}"
		case byIndex:
			steps[i] = "{index: " + strconv.Itoa(s.index) + "}"
		case byAllIndexes:
			steps[i] = "{allIndexes: true}"
		}
	}
	return "[" + strings.Join(steps, ", ") + "]"
}

// scalar writes one of the built-in rules' words, of which only the empty one needs quotes.
func scalar(text string) string {
	return cmp.Or(text, `""`)
}

// yamlWriter lays rules out as people write them, with paths and simple matchers on one line.
type yamlWriter struct{ strings.Builder }

func (w *yamlWriter) line(depth int, format string, args ...any) {
	fmt.Fprintf(w, strings.Repeat("  ", depth)+format+"\n", args...)
}

func (w *yamlWriter) section(key string) { w.line(0, "\n%s:", key) }

func (w *yamlWriter) pathRules(key string, rules []pathRule) {
	w.section(key)
	for _, rule := range rules {
		w.line(0, "- path: %s", rule.path)
		if rule.isDefault {
			w.line(1, "isDefault: true")
		}
		w.matchers(1, matchersKey, rule.matchers)
	}
}

func (w *yamlWriter) templateRules(rules []TemplateRule) {
	w.section("templateRules")
	anchors := 0
	for _, rule := range rules {
		w.line(0, "- affectedResources:")
		w.line(2, "objectReferences:")
		for _, group := range rule.references {
			anchors++
			for i, path := range group.paths {
				w.line(2, "- path: %s", path)
				if group.nameKey != "name" {
					w.line(3, "nameKey: %s", group.nameKey)
				}
				if i > 0 {
					w.line(3, "%s: *referrers%d", matchersKey, anchors)
					continue
				}
				w.line(3, "%s: &referrers%d", matchersKey, anchors)
				for _, m := range group.matchers {
					w.matcher(3, "- ", m)
				}
			}
		}
		w.matchers(1, matchersKey, rule.matchers)
	}
}

func (w *yamlWriter) matchers(depth int, key string, matchers []matcher) {
	w.line(depth, "%s:", key)
	for _, m := range matchers {
		w.matcher(depth, "- ", m)
	}
}

// matcher writes the matchers that built-in rules use.
func (w *yamlWriter) matcher(depth int, dash string, m matcher) {
	below := depth + 1 + len(dash)/2
	switch m := m.(type) {
	case everything:
		w.line(depth, "%sallMatcher: {}", dash)
	case anyOf:
		w.line(depth, "%sanyMatcher:", dash)
		w.matchers(below, "matchers", m)
	case allOf:
		w.line(depth, "%sandMatcher:", dash)
		w.matchers(below, "matchers", m)
	case not:
		w.line(depth, "%snotMatcher:", dash)
		w.line(below, "matcher:")
		w.matcher(below+1, "", m.matcher)
	case groupKind:
		w.line(depth, "%sapiGroupKindMatcher: {apiGroup: %s, kind: %s}", dash, scalar(m.Group), m.Kind)
	case versionKind:
		w.line(depth, "%sapiVersionKindMatcher: {apiVersion: %s, kind: %s}", dash, m.apiVersion, m.kind)
	case annotated:
		w.line(depth, "%shasAnnotationMatcher: {keys: [%s]}", dash, strings.Join(m, ", "))
	case inNamespace:
		w.line(depth, "%shasNamespaceMatcher: {names: [%s]}", dash, strings.Join(m, ", "))
	case customResource:
		w.line(depth, "%scustomResourceMatcher: {}", dash)
	case emptyField:
		w.line(depth, "%semptyFieldMatcher: {path: %s}", dash, Path(m))
	}
}

// order describes the groups and rules that package graph has built in.
func (w *yamlWriter) order() {
	crd, namespace, account := groupKind(object.CustomResourceDefinition), groupKind(object.Namespace), groupKind(object.ServiceAccount)
	storageClass := groupKind{Group: "storage.k8s.io", Kind: "StorageClass"}
	storage := anyOf{groupKind(object.PersistentVolume), groupKind(object.PersistentVolumeClaim)}
	roles := anyOf{groupKind(object.Role), groupKind(object.ClusterRole)}
	bindings := anyOf{groupKind(object.RoleBinding), groupKind(object.ClusterRoleBinding)}
	rbac := slices.Concat(roles, bindings)
	podRelated := anyOf{
		groupKind(object.ConfigMap), groupKind(object.Secret), account, groupKind{Kind: "ResourceQuota"}, groupKind{Kind: "LimitRange"},
		groupKind{Group: "networking.k8s.io", Kind: "NetworkPolicy"}, groupKind{Group: "extensions", Kind: "NetworkPolicy"},
		groupKind{Group: "scheduling.k8s.io", Kind: "PriorityClass"}, groupKind{Group: "node.k8s.io", Kind: "RuntimeClass"},
		groupKind{Group: "policy", Kind: "PodSecurityPolicy"}, groupKind{Group: "extensions", Kind: "PodSecurityPolicy"},
		groupKind{Group: "policy", Kind: "PodDisruptionBudget"},
	}

	w.section("changeGroupBindings")
	group := func(name string, members ...matcher) {
		w.line(0, "- name: %s%s", graph.BuiltInPrefix, name)
		w.matchers(1, matchersKey, members)
	}
	group("crds", crd)
	group("crds-{crd-group}-{crd-kind}", crd)
	group("namespaces", namespace)
	group("namespaces-{name}", namespace)
	group("storage-class", storageClass)
	group("storage", storage...)
	group("rbac-roles", roles...)
	group("rbac-role-bindings", bindings...)
	group("rbac", rbac...)
	group("pod-related", podRelated...)
	group("serviceaccount", account)
	group("kapp-controller-app", carvelApp)
	group("kapp-controller-packageinstall", packageInstall)

	w.section("changeRuleBindings")
	const required, optional = false, true
	bind := func(ignoreIfCyclical bool, who matcher, rules ...string) {
		w.line(0, "- rules:")
		for _, rule := range rules {
			name := strings.LastIndexByte(rule, ' ') + 1
			w.line(1, "- %s%s%s", rule[:name], graph.BuiltInPrefix, rule[name:])
		}
		w.line(1, "ignoreIfCyclical: %t", ignoreIfCyclical)
		w.matchers(1, matchersKey, anyOf{who})
	}
	byDefault := func(who ...matcher) matcher { return append(allOf(who), without(object.AnnotationDisableDefaultOrder)) }
	bind(required, byDefault(customResource{}), "upsert after upserting crds-{api-group}-{kind}")
	bind(optional, byDefault(customResource{}), "delete before deleting crds")
	bind(optional, byDefault(not{anyOf{customResource{}, crd}}), "delete after deleting crds")
	bind(required, byDefault(inNamespace{}), "upsert after upserting namespaces-{namespace}")
	bind(optional, byDefault(account), "delete before deleting namespaces-{namespace}")
	bind(optional, byDefault(bindings), "upsert after upserting rbac-roles")
	bind(optional, byDefault(append(anyOf{account}, rbac...)),
		"upsert before upserting kapp-controller-app", "delete after deleting kapp-controller-app",
		"upsert before upserting kapp-controller-packageinstall", "delete after deleting kapp-controller-packageinstall")
	bind(optional, storage, "upsert after upserting storage-class")
	bind(optional, allOf{inNamespace{}, not{slices.Concat(podRelated, rbac, storage)}},
		"upsert after upserting pod-related", "upsert after upserting rbac", "upsert after upserting storage-class", "upsert after upserting storage")
}
