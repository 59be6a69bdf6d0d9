package merge

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/validation"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/config"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/objecttest"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

func defaults() Options { return Options{Config: config.Builtin()} }

// stored stands for a server that keeps a body as it is and notes that we own every map entry.
func stored(body *object.Object) *object.Object {
	live := asStored(body).DeepCopy()
	entry := map[string]any{"manager": "kubectl-kapp", "time": "2026-01-01T00:00:00Z", "fieldsV1": fieldSet(live.Content)}
	object.Set(live.Content, []any{entry}, "metadata", "managedFields")
	return live
}

func fieldSet(value any) map[string]any {
	set := map[string]any{}
	fields, _ := value.(map[string]any)
	for key, child := range fields {
		set["f:"+key] = fieldSet(child)
	}
	return set
}

func TestCreateRecordsTheManifestInKappsFormat(t *testing.T) {
	manifest := objecttest.Parse(t, `{apiVersion: v1, kind: ConfigMap, data: {a: "<"},
		metadata: {name: c, namespace: ns, annotations: {kapp.k14s.io/original: stale, kapp.k14s.io/original-diff-md5: stale}}}`)
	want := map[string]any{
		object.AnnotationIdentity: "v1;ns//ConfigMap/c;v1",
		object.AnnotationOriginal: `{"apiVersion":"v1","data":{"a":"\u003c"},"kind":"ConfigMap","metadata":{"name":"c","namespace":"ns"}}`,
	}
	if got := Create(manifest, defaults()).Map("metadata", "annotations"); !object.Equal(got, want) {
		t.Errorf("annotations = %v, want %v", got, want)
	}
}

func TestSecretValuesStayOutOfAnnotations(t *testing.T) {
	for name, patch := range map[string]string{
		"plain":    `{stringData: {code: canary}}`,
		"encoded":  `{data: {code: Y2FuYXJ5}}`,
		"misspelt": `{stringdata: {code: canary}}`,
		"mistyped": `{stringData: canary}`,
		"exported": `{data: {code: Y2FuYXJ5}, metadata: {annotations: {kubectl.kubernetes.io/last-applied-configuration: canary}}}`,
	} {
		manifest := patched(objecttest.Parse(t, `{apiVersion: v1, kind: Secret, metadata: {name: s}}`), objecttest.Parse(t, patch).Content)
		if text := encode(Create(manifest, defaults()).Annotations()); strings.Contains(text, "canary") || strings.Contains(text, "Y2FuYXJ5") {
			t.Errorf("%s: %s", name, text)
		}
	}
}

func TestDigestDoesNotDependOnSecretValues(t *testing.T) {
	digestFor := func(value string) string {
		manifest := objecttest.Parse(t, `{apiVersion: v1, kind: Secret, metadata: {name: s}}`)
		manifest.SetAnnotation("padding", strings.Repeat("x", 150<<10))
		object.Set(manifest.Content, base64.StdEncoding.EncodeToString([]byte(value)), "data", "code")
		text, _ := Create(manifest, defaults()).Annotation(object.AnnotationOriginalDigest)
		return text
	}
	if one, two := digestFor("one"), digestFor("two"); one == "" || one != two {
		t.Errorf("digests %q and %q should be equal", one, two)
	}
}

func TestLargeObjects(t *testing.T) {
	for _, size := range []struct {
		keys, length int
		needsDryRun  bool
	}{{3, 100 << 10, false}, {20000, 30, true}} {
		t.Run(fmt.Sprint(size.keys, " keys"), func(t *testing.T) {
			manifest := objecttest.Parse(t, `{apiVersion: v1, kind: ConfigMap, metadata: {name: c}}`)
			for i := range size.keys {
				object.Set(manifest.Content, strings.Repeat("x", size.length), "data", fmt.Sprint("key", i))
			}
			live := stored(Create(manifest, defaults()))
			if err := validation.ValidateAnnotationsSize(live.Annotations()); err != nil || !live.HasAnnotation(object.AnnotationOriginalDigest) {
				t.Fatalf("no usable digest: %v", err)
			}
			checkChanges(t, "again", mustUpdate(t, manifest, live, defaults()), nil)

			mutated := live.DeepCopy()
			mutated.Map("data")["key0"] = "rewritten at admission"
			checkChanges(t, "mutated", mustUpdate(t, manifest, mutated, trusting()), nil)

			result := mustUpdate(t, patched(manifest, objecttest.Parse(t, `{data: {key1: null}}`).Content), live, defaults())
			checkChanges(t, "key dropped", result, []string{"data.key1: * -> null"})
			if result.NeedsDryRun != size.needsDryRun {
				t.Errorf("NeedsDryRun = %v", result.NeedsDryRun)
			}
		})
	}
}

func TestUnreadableRecordsCountAsNone(t *testing.T) {
	manifest := objecttest.Parse(t, `{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {a: "1"}}`)
	for _, record := range [][2]string{
		{object.AnnotationOriginal, "{"},
		{object.AnnotationOriginal, `{"kind":"ConfigMap","data":7,"metadata":[]}`},
		{object.AnnotationOriginalDigest, `{"version":99,"fields":{"kind":"ConfigMap"}}`},
	} {
		live := stored(Create(manifest, defaults()))
		live.RemoveAnnotations(object.AnnotationOriginal)
		live.SetAnnotation(record[0], record[1])
		checkChanges(t, record[1], mustUpdate(t, manifest, live, defaults()), nil)
		checkChanges(t, record[1], mustUpdate(t, patched(manifest, objecttest.Parse(t, `{data: {a: "2"}}`).Content), live, defaults()), []string{"data.a: *"})
	}
}

func TestTakeoverFromKapp(t *testing.T) {
	manifest := objecttest.Parse(t, `{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {code: canary}}`)
	body := manifest.DeepCopy()
	body.SetAnnotation(object.AnnotationIdentity, body.Identity())
	body.SetAnnotation(object.AnnotationOriginal, encode(manifest.Content))
	body.SetAnnotation(object.AnnotationOriginalDiffMD5, "stale")
	live := stored(body)
	live.Maps("metadata", "managedFields")[0]["manager"] = "kapp"
	checkChanges(t, "unchanged", mustUpdate(t, manifest, live, defaults()), nil)

	manifest.SetLabel("release", "2")
	write := mustUpdate(t, manifest, live, defaults()).Write
	if text := encode(write.Annotations()); strings.Contains(text, "canary") || strings.Contains(text, "stale") {
		t.Errorf("the first write left %s", text)
	}
}
