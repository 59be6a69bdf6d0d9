package prepare

import (
	"encoding/json"
	"strconv"
	"strings"
	"testing"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/config"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// versionedIn adds a ConfigMap "c" and a Secret "s" in a namespace.
func versionedIn(t testing.TB, cfg *config.Config, namespace string, annotations ...string) *References {
	t.Helper()
	r := NewReferences(cfg)
	for name, kind := range map[string]string{"c": "ConfigMap", "s": "Secret"} {
		o := build(t, "v1, kind: "+kind, "")
		o.SetName(name)
		o.SetNamespace(namespace)
		for _, key := range annotations {
			o.SetAnnotation(key, "")
		}
		r.Add(o, name+"-ver-2")
	}
	return r
}

// rewritten counts the references in o that now name a version.
func rewritten(t *testing.T, r *References, o *object.Object) int {
	t.Helper()
	if err := r.Rewrite(o); err != nil {
		t.Fatal(err)
	}
	data, _ := json.Marshal(o)
	return strings.Count(string(data), "-ver-2")
}

const (
	container = "{env: [valueFrom: {configMapKeyRef: {name: c}, secretKeyRef: {name: s}}], envFrom: [{configMapRef: {name: c}}, {secretRef: {name: s}}, {secretRef: {name: c}}]}"
	podSpec   = "spec: {containers: [" + container + "], initContainers: [" + container + "], imagePullSecrets: [name: s], volumes: [" +
		"configMap: {name: c}, secret: {secretName: s}, projected: {sources: [configMap: {name: c}, secret: {name: s}]}, " +
		"csi: {nodePublishSecretRef: {name: s}}, azureFile: {secretName: s}, rbd: {secretRef: {name: s}}]}"
	either = "{configMapRef: {name: c}, secretRef: {name: s}}"
	remote = "imgpkgBundle: {secretRef: {name: s}}, http: {secretRef: {name: s}}, git: {secretRef: {name: s}}, image: {secretRef: {name: s}}, inline: {pathsFrom: [" + either + "]}"
)

func TestBuiltinReferences(t *testing.T) {
	for _, c := range []struct {
		kind, fields string
		// kapp counts those that are rewritten even if the original is kept.
		all, kapp int
	}{
		{deployment, "spec: {template: {" + podSpec + "}}", 16, 13},
		{job, "spec: {template: {" + podSpec + "}}", 16, 13},
		{cronJob, "spec: {jobTemplate: {spec: {template: {" + podSpec + "}}}}", 16, 13},
		{pod, podSpec, 16, 3},
		{"v1, kind: ReplicationController", "spec: {template: {" + podSpec + "}}", 16, 0},
		{rollout, "spec: {template: {" + podSpec + "}}", 0, 0},
		{deployment, "spec: {template: {spec: {volumes: null, containers: [null]}}}", 0, 0},
		{"v1, kind: ServiceAccount", "secrets: [{name: s}, {name: s, namespace: other}, {name: s, kind: Other}, {name: s, apiVersion: v2}], imagePullSecrets: [name: s]", 2, 2},
		{"networking.k8s.io/v1, kind: Ingress", "spec: {tls: [secretName: s]}", 1, 0},
		{"packaging.carvel.dev/v1alpha1, kind: PackageInstall", "spec: {cluster: {kubeconfigSecretRef: {name: s}}, values: [secretRef: {name: s}]}", 2, 2},
		{"packaging.carvel.dev/v1alpha1, kind: PackageRepository", "spec: {fetch: {" + remote + "}}", 6, 2},
		{"kappctrl.k14s.io/v1alpha1, kind: App", "spec: {fetch: [{" + remote + ", helmChart: {repository: {secretRef: {name: s}}}}], template: [{" +
			"ytt: {inline: {pathsFrom: [" + either + "]}, valuesFrom: [" + either + "]}, helmTemplate: {valuesFrom: [" + either + "]}, " +
			"cue: {valuesFrom: [" + either + "]}, sops: {pgp: {privateKeysSecretRef: {name: s}}}}]}", 16, 14},
	} {
		t.Run(c.kind, func(t *testing.T) {
			count := func(namespace string, annotations ...string) int {
				return rewritten(t, versionedIn(t, config.Builtin(), namespace, annotations...), build(t, c.kind, c.fields))
			}
			wantEqual(t, []int{count("shop"), count("shop", object.AnnotationVersionedKeepOriginal), count("elsewhere")}, []int{c.all, c.kapp, 0})
		})
	}
}

func TestUserReferences(t *testing.T) {
	cfg := readConfig(t, `templateRules:
- resourceMatchers: [kindNamespaceNameMatcher: {kind: Secret, namespace: vault, name: s-ver-2}]
  affectedResources: {objectReferences: [{path: [spec], nameKey: secret, resourceMatchers: [customResourceMatcher: {}]}]}`)
	r := versionedIn(t, cfg, "vault")
	for spec, want := range map[string]int{"": 0, "namespace: vault": 1, "secretNamespace: vault": 1, "namespace: shop": 0} {
		wantEqual(t, rewritten(t, r, build(t, rollout, "spec: {secret: s, "+spec+"}")), want)
	}
	clusterWide := build(t, rollout, "spec: {secret: s}")
	clusterWide.SetNamespace("")
	wantEqual(t, rewritten(t, r, clusterWide), 1)
}

func TestExplicitRefs(t *testing.T) {
	r := versionedIn(t, config.Builtin(), "vault")
	for text, want := range map[string]string{
		"{name: c, kind: ConfigMap, apiVersion: v1}":                  "apiVersion: v1\nkind: ConfigMap\nname: c-ver-2\n",
		"{name: s, kind: Secret, apiVersion: v1, namespace: vault}":   "apiVersion: v1\nkind: Secret\nname: s-ver-2\nnamespace: vault\n",
		"{name: s, kind: Secret, apiVersion: v1, namespace: another}": "apiVersion: v1\nkind: Secret\nname: s\nnamespace: another\n",
		"{name: s, kind: Secret}":                                     "",
		"[":                                                           "",
	} {
		for _, key := range []string{object.AnnotationVersionedExplicitRef, object.AnnotationVersionedExplicitRef + ".more"} {
			o := build(t, rollout, "")
			o.SetAnnotation(key, text)
			if err := r.Rewrite(o); (err != nil) != (want == "") {
				t.Errorf("%s: got %v", text, err)
			} else if err == nil {
				wantEqual(t, o.Annotations()[key], want)
			}
		}
	}
}

func TestUsed(t *testing.T) {
	running := build(t, pod, "spec: {containers: [envFrom: [configMapRef: {name: c-ver-1}, secretRef: {name: t}]], volumes: [secret: {secretName: t}]}")
	wantEqual(t, versionedIn(t, config.Builtin(), "shop", object.AnnotationVersionedKeepOriginal).Used(running),
		[]object.Key{{Namespace: "shop", Kind: "ConfigMap", Name: "c-ver-1"}, {Namespace: "shop", Kind: "Secret", Name: "t"}})
	wantEqual(t, versionedIn(t, config.Builtin(), "elsewhere").Used(running), nil)
}

// BenchmarkPrepare labels and rewrites 1,000 workloads, each with a versioned ConfigMap.
func BenchmarkPrepare(b *testing.B) {
	var versioned, workloads []*object.Object
	for i := range 1000 {
		name := "c" + strconv.Itoa(i)
		versioned = append(versioned, build(b, "v1, kind: ConfigMap", ""))
		versioned[i].SetName(name)
		workloads = append(workloads, build(b, deployment, "spec: {selector: {matchLabels: {}}, template: {spec: {volumes: [configMap: {name: "+name+"}]}}}"))
	}
	for b.Loop() {
		l := Labeller{Config: config.Builtin(), App: object.AppLabel{Key: object.LabelApp, Value: "1"}, DefaultScoping: true}
		references := NewReferences(l.Config)
		for _, o := range versioned {
			references.Add(o, o.Name()+"-ver-1")
		}
		for _, live := range workloads {
			o := live.DeepCopy()
			l.Apply(o)
			l.Fit(o, live)
			if err := references.Rewrite(o); err != nil {
				b.Fatal(err)
			}
		}
	}
}
