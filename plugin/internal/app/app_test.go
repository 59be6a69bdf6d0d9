package app

import (
	"encoding/json"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectlkapp/kubectl-kapp/shared/graph"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
	"github.com/kubectlkapp/kubectl-kapp/shared/record"
	"github.com/kubectlkapp/kubectl-kapp/shared/testcluster"
)

func TestLifeOfAnApp(t *testing.T) {
	f, ctx := setUp(t), t.Context()
	first := f.open("shop")
	f.wantError(first.NotFound(ctx), "App 'shop' (namespace: "+f.ns+") does not exist")
	opening := deploying()
	opening.Labels = map[string]string{"team": "a"}
	f.run(first, opening)
	_, err := f.begin(f.open("shop"), opening).Finish(ctx, failed)
	f.must(err)
	if pruned, err := f.begin(f.open("shop"), opening).Finish(ctx, Closing{Successful: true, KeepChanges: 2}); pruned != 1 || err != nil {
		t.Errorf("pruned %d changes: %v", pruned, err)
	}
	f.wantRecords("shop")
	f.wantHistory("shop", "ok failed")

	a := f.open("shop.apps.k14s.io")
	label := first.Label()
	if owner, err := Owner(ctx, f.client, f.ns, label); err != nil || owner.Name() != "shop" || a.Selector() != label.String() {
		t.Errorf("the owner of %s is %v: %v", label, owner, err)
	}
	if apps, err := List(ctx, f.client, f.ns, "team=b"); err != nil || len(apps) != 0 {
		t.Errorf("team b has %v: %v", apps, err)
	}
	if pending, err := a.NeedsWrite(opening.Labels), a.CheckWritable(opening.Labels); pending || err != nil {
		t.Errorf("with the same labels NeedsWrite = %t, %v", pending, err)
	}
	err = a.CheckWritable(map[string]string{"team": "b"})
	f.wantError(err, "Expected label 'team' value to remain same")

	f.must(f.begin(a, Opening{Change: &record.Change{Description: "delete"}}).Remove(ctx))
	f.wantRecords()
	if left, err := f.configMaps.List(ctx, metav1.ListOptions{LabelSelector: labelIsChange}); err != nil || len(left.Items) > 0 {
		t.Errorf("the history outlived the app: %v", err)
	}
}

func TestRecordTakesAFreeName(t *testing.T) {
	f := setUp(t)
	_, err := f.configMaps.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "taken"}, Data: map[string]string{"spec": "theirs"}}, metav1.CreateOptions{})
	f.must(err)
	f.run(f.open("taken"), deploying())

	f.run(f.open("wanted"), deploying())
	before := f.open("wanted").Selector()
	f.run(f.open("wanted").WithTakenNames("wanted"), deploying())

	f.wantRecords("taken.apps.k14s.io", "wanted.apps.k14s.io")
	f.wantHistory("wanted", "ok ok")
	if f.stored("taken").Data["spec"] != "theirs" || f.open("wanted").Selector() != before {
		t.Error("the unrelated ConfigMap, or the moved app's label, changed")
	}

	err = f.open("cornered").WithTakenNames("cornered", "cornered.apps.k14s.io").CheckWritable(nil)
	f.wantError(err, "no name left")
	err = f.open("Shop").CheckWritable(nil)
	f.wantError(err, "valid ConfigMap name")
}

func TestRecordMoves(t *testing.T) {
	f, ctx := setUp(t), t.Context()
	f.run(f.open("first"), deploying())
	f.run(f.open("other"), deploying())
	selector := f.open("first").Selector()

	f.run(f.open("second").RenamedFrom(f.open("first")), Opening{})
	f.wantRecords("other", "second")

	migrating, err := Open(ctx, f.client, Ref{Name: "second", Namespace: f.ns, Suffixed: true})
	f.must(err)
	if pending, err := migrating.NeedsWrite(nil), migrating.CheckWritable(nil); !pending || err != nil {
		t.Errorf("before a migration NeedsWrite = %t, %v", pending, err)
	}
	f.run(migrating, Opening{})

	f.wantError(Rename(ctx, f.open("second"), "other", "", nil), "already exists")
	f.wantError(Rename(ctx, f.open("second"), "", "default", nil), "forbidden")
	f.must(Rename(ctx, f.open("second"), "third", "", nil))
	f.wantRecords("other", "third.apps.k14s.io")
	f.wantHistory("third", "ok")
	if _, marked := f.stored("third.apps.k14s.io").Annotations[annotationSuffixed]; !marked || f.open("third").Selector() != selector {
		t.Error("the record lost its mark or its label on the way")
	}
}

func TestMoveThatWasCutShortIsFinished(t *testing.T) {
	f := setUp(t)
	f.run(f.open("old"), deploying())
	for _, name := range []string{"new", "new.apps.k14s.io"} {
		copied := f.stored("old")
		copied.Name, copied.ResourceVersion = name, ""
		_, err := f.configMaps.Create(t.Context(), copied, metav1.CreateOptions{})
		f.must(err)
	}
	f.run(f.open("new"), Opening{})
	f.must(Rename(t.Context(), f.open("old"), "new", "", nil))
	f.wantRecords("new.apps.k14s.io")
}

func TestRefusedRecordLeavesNoHistory(t *testing.T) {
	f := setUp(t)
	f.run(f.open("shop"), deploying())
	f.proxy.Add(testcluster.Rule{Match: testcluster.Matching("update", "configmaps", "shop"), Fault: testcluster.Expired})
	_, err := Begin(t.Context(), f.open("shop"), deploying())
	f.wantError(err, "injected fault")
	f.wantRecords("shop")
	f.wantHistory("shop", "ok")
}

func TestOversizeAdditionsAreLeftOut(t *testing.T) {
	f := setUp(t)
	huge := strings.Repeat("x", corev1.MaxSecretSize)
	var notes []string
	opening := deploying()
	opening.OnNote = func(text string) { notes = append(notes, text) }
	opening.Edit = func(r *record.Record) {
		r.Summary = &graph.Summary{Version: graph.SummaryVersion, Declared: []string{huge}}
		r.Configs = []json.RawMessage{json.RawMessage(`"` + huge + `"`)}
	}
	f.run(f.open("shop"), opening)
	if a := f.open("shop"); len(notes) != 2 || f.stored("shop").Data[record.KeySummary] != "" || Alters(a.Record(), opening.Edit) {
		t.Errorf("noted %q; the same edit again alters the record: %t", notes, Alters(a.Record(), opening.Edit))
	}
}

func TestForeignDataSurvivesOrIsRefused(t *testing.T) {
	f := setUp(t)
	f.run(f.open("shop"), deploying())
	const newer = `{"version":2}`
	f.tamper("shop", func(cm *corev1.ConfigMap) { cm.Data["theirs"], cm.Data[record.KeySummary] = "kept", newer })
	f.run(f.open("shop"), deploying())
	if data := f.stored("shop").Data; data["theirs"] != "kept" || data[record.KeySummary] != newer {
		t.Errorf("the data is now %q", data)
	}

	f.tamper("shop", func(cm *corev1.ConfigMap) { cm.Data[record.KeyConfig] = newer })
	_, err := Begin(t.Context(), f.open("shop"), deploying())
	f.wantError(err, "unknown format version 2; upgrade kubectl-kapp")

	f.tamper("shop", func(cm *corev1.ConfigMap) { cm.Data[record.KeySpec] = "{" })
	_, err = Open(t.Context(), f.client, Ref{Name: "shop", Namespace: f.ns})
	f.wantError(err, "did not contain parseable app metadata")
}

func TestLabelledApp(t *testing.T) {
	f := setUp(t)
	a := f.open("label:tier=web")
	f.run(a, deploying())
	if label, err := a.Label(), a.CheckLabel(); err != nil || label != (object.AppLabel{Key: "tier", Value: "web"}) || len(f.proxy.Calls()) > 0 {
		t.Errorf("the label is %s after %d requests: %v", label, len(f.proxy.Calls()), err)
	}
	f.wantError(f.open("label:tier").CheckLabel(), "exactly one key=value")
	_, err := Open(t.Context(), f.client, Ref{Name: "label:"})
	f.wantError(err, "matches everything")
}
