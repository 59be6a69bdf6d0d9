package config

import (
	"strconv"
	"testing"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

func TestMatchers(t *testing.T) {
	const yes, no = "{allMatcher: {}}", "{notMatcher: {matcher: {allMatcher: {}}}}"
	web := parse(t, `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: shop, annotations: {a: "", b: x}},
spec: {nothing: null, list: [], map: {}, text: "", zero: 0, items: [{a: [], b: []}, {b: [1]}]}}`)
	shop := parse(t, "{apiVersion: v1, kind: Namespace, metadata: {name: shop}}")
	gateway := parse(t, "{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: web, namespace: edge}}")
	// The value says which of web, shop and gateway match.
	for matchers, want := range map[string]string{
		"": "---", yes: "wsg", no: "---", no + "," + yes: "wsg",
		"anyMatcher: {matchers: []}":                                                "---",
		"anyMatcher: {matchers: [" + no + "," + yes + "]}":                          "wsg",
		"andMatcher: {}":                                                            "wsg",
		"andMatcher: {matchers: [" + yes + "," + no + "]}":                          "---",
		"apiGroupKindMatcher: {apiGroup: apps, kind: Deployment}":                   "w--",
		"apiGroupKindMatcher: {kind: Namespace}":                                    "-s-",
		"apiGroupKindMatcher: {kind: Deployment}":                                   "---",
		"APIVersionKindMatcher: {APIVersion: apps/v1, Kind: Deployment}":            "w--",
		"apiVersionKindMatcher: {apiVersion: apps/v2, kind: Deployment}":            "---",
		"kindNamespaceNameMatcher: {kind: Deployment, namespace: shop, name: web}":  "w--",
		"kindNamespaceNameMatcher: {kind: Deployment, namespace: shop, name: 'w*'}": "---",
		"kindNamespaceNameMatcher: {kind: Deployment, name: web}":                   "---",
		"kindNamespaceNameMatcher: {kind: Namespace, name: shop}":                   "-s-",
		"hasAnnotationMatcher: {keys: [a, b]}":                                      "w--",
		"hasAnnotationMatcher: {keys: [a, c]}":                                      "---",
		"hasNamespaceMatcher: {}":                                                   "w-g",
		"hasNamespaceMatcher: {names: [x, shop]}":                                   "w--",
		"customResourceMatcher: {}":                                                 "--g",
		"emptyFieldMatcher: {path: [spec, nothing]}":                                "wsg",
		"emptyFieldMatcher: {path: [spec, list]}":                                   "wsg",
		"emptyFieldMatcher: {path: [spec, map]}":                                    "wsg",
		"emptyFieldMatcher: {path: [spec, text]}":                                   "-sg",
		"emptyFieldMatcher: {path: [spec, zero]}":                                   "-sg",
		"emptyFieldMatcher: {path: [spec, items, {allIndexes: true}, a]}":           "wsg",
		"emptyFieldMatcher: {path: [spec, items, {allIndexes: true}, b]}":           "-sg",
		"emptyFieldMatcher: {path: [spec, items, {index: 0}, b]}":                   "wsg",
	} {
		cfg := mustRead(t, "waitRules: [resourceMatchers: ["+matchers+"]]")
		for i, o := range []*object.Object{web, shop, gateway} {
			if got := cfg.WaitRule(o) != nil; got != (want[i] != '-') {
				t.Errorf("%s on %s: got %t", matchers, o, got)
			}
		}
	}
}

func wantRebased(t *testing.T, cfg *Config, input, live, want string) {
	t.Helper()
	in, existing := parse(t, input), parse(t, live)
	got, err := cfg.Rebase(in.DeepCopy(), in, existing)
	if err != nil {
		t.Fatal(err)
	}
	wantEqual(t, got.Content, parse(t, want).Content)
	wantEqual(t, []any{in.Content, existing.Content}, []any{parse(t, input).Content, parse(t, live).Content})
}

func TestUserRebase(t *testing.T) {
	const mine, theirs = "type: copy, sources: [new, existing], ", "type: copy, sources: [existing, new], "
	for name, c := range map[string]struct{ rule, input, live, want string }{
		"mine if given":       {mine + "paths: [[a], [b]]", "{a: 1}", "{a: 2, b: 3}", "{a: 1, b: 3}"},
		"set once":            {theirs + "paths: [[a], [b]]", "{a: {x: 1}, b: 1}", "{a: {z: 2}}", "{a: {z: 2}, b: 1}"},
		"makes parents":       {mine + "path: [a, b.c, d]", "{a: null}", "{a: {b.c: {d: 1, e: 2}}}", "{a: {b.c: {d: 1}}}"},
		"nothing to copy":     {mine + "path: [a, b]", "{}", "{a: {}}", "{}"},
		"no list is made":     {mine + "path: [a, l, {allIndexes: true}, x]", "{}", "{a: {l: [{x: 1}]}}", "{}"},
		"lists pair by index": {mine + "path: [l, {allIndexes: true}, x]", "{l: [{x: 0}, {}]}", "{l: [{x: 1}, {x: 2}, {x: 3}]}", "{l: [{x: 0}, {x: 2}]}"},
		"one index":           {theirs + "path: [l, {index: 1}, x]", "{l: [{}, {}, {}]}", "{l: [{x: 1}, {x: 2}]}", "{l: [{}, {x: 2}, {}]}"},
		"index past the end":  {theirs + "path: [l, {index: 5}, x]", "{l: [{}]}", "{l: [{x: 1}]}", "{l: [{}]}"},
		"regex":               {mine + "path: [{regex: a}, v]", "{ab: {v: 1}}", "{ab: {v: 2}, ba: {v: 3}, c: {v: 4}}", "{ab: {v: 1}, ba: {v: 3}}"},
		"another shape":       {theirs + "path: [a, b]", "{a: text}", "{a: {b: 1}}", "{a: text}"},
		"remove":              {"type: remove, path: [l, {allIndexes: true}, {regex: ^x}]", "{l: [{x1: 1, ax: 2}, 3]}", "{}", "{l: [{ax: 2}, 3]}"},
	} {
		t.Run(name, func(t *testing.T) {
			wantRebased(t, mustRead(t, "rebaseRules: [{"+c.rule+", "+all+"}]"), c.input, c.live, c.want)
		})
	}
}

func TestRebaseRulesSeeEarlierResults(t *testing.T) {
	cfg := mustRead(t, `rebaseRules:
- {type: remove, path: [a], `+all+`}
- {type: copy, sources: [existing], path: [b], resourceMatchers: [emptyFieldMatcher: {path: [a]}]}
- {type: copy, sources: [new], path: [a], `+all+`}`)
	wantRebased(t, cfg, "{a: 1}", "{b: 2}", "{a: 1, b: 2}")
	wantEqual(t, []bool{cfg.HasUserRebase(parse(t, "{}")), Builtin().HasUserRebase(parse(t, "{apiVersion: v1, kind: Service}"))}, []bool{true, false})
}

// builtinCases give what is left of the live object; "=" stands for all of it.
var builtinCases = []struct{ apiVersion, kind, input, live, want string }{
	{"v1", "Service", "spec: {}", "spec: {clusterIP: a, healthCheckNodePort: 1}", "="},
	{"v1", "Service", "spec: {clusterIP: None}", "spec: {clusterIP: a, type: NodePort}", "spec: {clusterIP: None}"},
	{"v1", "Namespace", "", "spec: {finalizers: [a]}, metadata: {annotations: {openshift.io/sa.scc.mcs: a, openshift.io/sa.scc.supplemental-groups: b, openshift.io/sa.scc.uid-range: c}}", "="},
	{"v1", "PersistentVolumeClaim", "", `spec: {storageClassName: a, volumeMode: b, volumeName: c}, metadata: {annotations: {pv.kubernetes.io/bind-completed: a,
pv.kubernetes.io/bound-by-controller: b, pv.kubernetes.io/migrated-to: c, volume.beta.kubernetes.io/storage-provisioner: d, volume.kubernetes.io/selected-node: e}}`, "="},
	{"v1", "PersistentVolume", "", "spec: {claimRef: {name: a}}", "="},
	{"v1", "Pod", "", "spec: {nodeName: a}", "="},
	{"apps/v1", "Deployment", "", "spec: {replicas: 3}, metadata: {annotations: {deployment.kubernetes.io/revision: '2', a: b}}", "metadata: {annotations: {deployment.kubernetes.io/revision: '2'}}"},
	{"batch/v1", "Job", "", "spec: {selector: {a: b}, template: {metadata: {labels: {controller-uid: a, job-name: b, batch.kubernetes.io/controller-uid: a, batch.kubernetes.io/job-name: b}}}}", "="},
	{"apiregistration.k8s.io/v1", "APIService", "", "spec: {caBundle: a}", "="},
	{"admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", "webhooks: [{name: a}]", "webhooks: [{name: a, clientConfig: {caBundle: a}}]", "="},
	{"apiextensions.k8s.io/v1", "CustomResourceDefinition", "spec: {conversion: {webhook: {clientConfig: {url: a}}}}", "spec: {conversion: {webhook: {clientConfig: {url: a, caBundle: a}}}}", "="},
	{"apiextensions.k8s.io/v1", "CustomResourceDefinition", "spec: {}", "spec: {conversion: {webhook: {clientConfig: {url: a, caBundle: a}}}}", "spec: {}"},
	{"apiextensions.k8s.io/v1beta1", "CustomResourceDefinition", "spec: {conversion: {webhookClientConfig: {url: a}}}", "spec: {conversion: {webhookClientConfig: {url: a, caBundle: a}}}", "="},
	{"rbac.authorization.k8s.io/v1", "ClusterRole", "aggregationRule: {a: b}, rules: []", "aggregationRule: {a: b}, rules: [a]", "="},
	{"rbac.authorization.k8s.io/v1", "ClusterRole", "aggregationRule: {}, rules: []", "rules: [a]", "aggregationRule: {}, rules: []"},
	{
		"v1", "Secret", "metadata: {annotations: {secretgen.carvel.dev/image-pull-secret: ''}}, data: {.dockerconfigjson: a}",
		"metadata: {annotations: {secretgen.carvel.dev/image-pull-secret: '', secretgen.carvel.dev/status: s}}, data: {.dockerconfigjson: b}", "=",
	},
	{
		"v1", "Secret", "metadata: {annotations: {secretgen.carvel.dev/image-pull-secret: '', kapp.k14s.io/disable-default-secretgen-rebase-rules: ''}}",
		"data: {.dockerconfigjson: b}", "metadata: {annotations: {secretgen.carvel.dev/image-pull-secret: '', kapp.k14s.io/disable-default-secretgen-rebase-rules: ''}}",
	},
	{
		"v1", "ServiceAccount", "metadata: {name: a}, secrets: [{name: mine}, {name: a-dockercfg-1}]",
		"metadata: {name: a}, secrets: [{name: a-token-1}, {name: a-token-2}, {name: a-dockercfg-1}, {name: b-token-1}], imagePullSecrets: [{name: a-dockercfg-1}]",
		"metadata: {name: a}, secrets: [{name: mine}, {name: a-dockercfg-1}, {name: a-token-2}], imagePullSecrets: [{name: a-dockercfg-1}]",
	},
}

func TestBuiltinRebase(t *testing.T) {
	for _, c := range builtinCases {
		t.Run(c.kind, func(t *testing.T) {
			whole := func(fields string) string {
				return "{apiVersion: " + c.apiVersion + ", kind: " + c.kind + ", " + fields + "}"
			}
			if c.want == "=" {
				c.want = c.live
			}
			wantRebased(t, Builtin(), whole(c.input), whole(c.live), whole(c.want))
		})
	}
}

func TestBundlesPairByName(t *testing.T) {
	const kind = "apiVersion: admissionregistration.k8s.io/v1\nkind: ValidatingWebhookConfiguration\n"
	wantRebased(t, Builtin(), kind+"webhooks: [{name: new}, {name: old}]", kind+"webhooks: [{name: old, clientConfig: {caBundle: a}}]",
		kind+"webhooks: [{name: new}, {name: old, clientConfig: {caBundle: a}}]")
}

func TestBuiltinMasksAndExclusions(t *testing.T) {
	const fields = ", data: {a: b}, stringData: {a: b}, metadata: {annotations: {deployment.kubernetes.io/revision: '1'}}}"
	secret, deployment := parse(t, "{apiVersion: v1, kind: Secret"+fields), parse(t, "{apiVersion: apps/v1, kind: Deployment"+fields)
	wantEqual(t, Builtin().Masked(secret), [][]string{{"data"}, {"stringData"}})
	wantEqual(t, Builtin().Masked(deployment), nil)
	wantEqual(t, Builtin().IgnoredDrift(deployment), [][]string{{"metadata", "annotations", revisionAnnotation}})
}

func TestMakeMaps(t *testing.T) {
	for input, want := range map[string]string{
		"{}":                                   "{}",
		"{a: {l: [{}, {m: null}, {m: 1}, 2]}}": "{a: {l: [{m: {o: {}}}, {m: {o: {}}}, {m: 1}, 2]}}",
	} {
		o := parse(t, input)
		at("a.l[].m.o").MakeMaps(o.Content)
		wantEqual(t, o.Content, parse(t, want).Content)
	}
}

// FuzzPath checks that copying from the live object is idempotent, and that nothing is left where a path was removed.
func FuzzPath(f *testing.F) {
	f.Add(`["a",{"allIndexes":true},{"regex":"x"}]`, `{"a":[{"x":1},null,[]]}`, `{"a":[{"xy":2},{"x":3}]}`)
	f.Add(`["a",{"index":0},"b","c"]`, `{"a":[null]}`, `{"a":[{"b":{"c":null}}]}`)
	f.Fuzz(func(t *testing.T, steps, workingJSON, liveJSON string) {
		var document, working, live object.Object
		if document.UnmarshalJSON([]byte(`{"path":`+steps+`}`)) != nil ||
			working.UnmarshalJSON([]byte(workingJSON)) != nil || live.UnmarshalJSON([]byte(liveJSON)) != nil || working.Content == nil {
			return
		}
		r := &reader{}
		path := readFieldPath(node{reader: r, document: &document, value: document.Content["path"]})
		if r.errors > 0 {
			return
		}
		path.copy(working.Content, []candidate{{value: live.Content}})
		once := working.DeepCopy()
		path.copy(working.Content, []candidate{{value: live.Content}})
		wantEqual(t, working.Content, once.Content)
		path.remove(working.Content)
		path.visit(working.Content, nil, func(keys []string, _ any) { t.Errorf("%v was not removed", keys) })
	})
}

func BenchmarkRebase(b *testing.B) {
	for name, rules := range map[string]string{
		"built-in": "",
		"copy":     "rebaseRules: [{type: copy, sources: [existing], path: [spec, replicas], " + all + "}]",
		"overlay":  overlayRule(matchAll + "spec:\n  replicas: #@ data.values.existing.spec.replicas"),
	} {
		b.Run(name, func(b *testing.B) {
			cfg, live := mustRead(b, rules), parse(b, "{apiVersion: apps/v1, kind: Deployment, spec: {replicas: 1}}")
			for i := range 50 {
				live.SetLabel("label-"+strconv.Itoa(i), "value")
			}
			working := live.DeepCopy()
			for b.Loop() {
				if _, err := cfg.Rebase(working, live, live); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
