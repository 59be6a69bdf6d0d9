package object

import (
	"encoding/json"
	"math"
	"testing"
)

func decode(t *testing.T, text string) *Object {
	t.Helper()
	var o Object
	if err := o.UnmarshalJSON([]byte(text)); err != nil {
		t.Fatal(err)
	}
	return &o
}

func TestNamesMatchKapp(t *testing.T) {
	for _, c := range []struct{ content, description, identity, association string }{
		{
			`{"apiVersion":"apps/v1","kind":"Deployment","metadata":{"name":"web","namespace":"takeover"}}`,
			"deployment/web (apps/v1) namespace: takeover", "v1;takeover/apps/Deployment/web;apps/v1", "v1.4f2e783c54a53e5280f24381a643b87c",
		},
		{
			`{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"settings","namespace":"takeover"}}`,
			"configmap/settings (v1) namespace: takeover", "v1;takeover//ConfigMap/settings;v1", "v1.bd0d43e6b2b50862294c82afe597bf25",
		},
		{
			`{"apiVersion":"apiextensions.k8s.io/v1","kind":"CustomResourceDefinition","metadata":{"name":"coupons.takeover.example.com"}}`,
			"customresourcedefinition/coupons.takeover.example.com (apiextensions.k8s.io/v1) cluster",
			"v1;/apiextensions.k8s.io/CustomResourceDefinition/coupons.takeover.example.com;apiextensions.k8s.io/v1", "v1.d6860e0088ec0d66bb946f2013a8eea6",
		},
	} {
		o := decode(t, c.content)
		if have, want := [3]string{o.String(), o.Identity(), o.Key().Association()}, [3]string{c.description, c.identity, c.association}; have != want {
			t.Errorf("have %q\nwant %q", have, want)
		}
	}
}

func TestHasOwnIdentity(t *testing.T) {
	for identity, want := range map[string]bool{
		"v1;shop/batch/Job/run-a;b;batch/v1":      true,
		"v1;shop/batch/Job/run-a;b;batch/v1beta1": true,
		"v1;shop/batch/Job/run-*;batch/v1":        true,
		"v1;shop/batch/CronJob/run-a;b;batch/v1":  false,
		"v1;other/batch/Job/run-a;b;batch/v1":     false,
		"v2;shop/batch/Job/run-a;b;batch/v1":      false,
		"v1;":                                     false,
		"":                                        false,
	} {
		o := decode(t, `{"apiVersion":"batch/v1","kind":"Job","metadata":{"name":"run-a;b","generateName":"run-","namespace":"shop"}}`)
		o.SetAnnotation(AnnotationIdentity, identity)
		if o.HasOwnIdentity() != want {
			t.Errorf("identity %q: want %t", identity, want)
		}
	}
}

func TestFieldsOfTheWrongTypeAreAbsent(t *testing.T) {
	o := decode(t, `{"kind":1,"metadata":{"labels":["a"],"annotations":null,"ownerReferences":[1]}}`)
	if o.Kind() != "" || len(o.Labels()) > 0 || o.HasAnnotation("a") || len(o.Owners()) > 0 {
		t.Errorf("read something from %v", o.Content)
	}
	o.SetLabel("a", "b")
	if value, _ := o.Label("a"); value != "b" {
		t.Errorf("label is %q", value)
	}
}

func TestEqual(t *testing.T) {
	for _, c := range []struct {
		a, b string
		want bool
	}{
		{`{"a":[1,{"b":null}]}`, `{"a":[1.0,{"b":null}]}`, true},
		{`{"a":9007199254740993}`, `{"a":9007199254740992}`, false},
		{`{"a":null}`, `{"b":null}`, false},
		{`{"a":"1"}`, `{"a":1}`, false},
		{`{"a":{}}`, `{"a":[]}`, false},
		{`{"a":1}`, `{"a":{}}`, false},
	} {
		if a, b := decode(t, c.a), decode(t, c.b); Equal(a.DeepCopy().Content, b.Content) != c.want {
			t.Errorf("%s and %s: want %t", c.a, c.b, c.want)
		}
	}
}

func TestEncodingIsThatOfTheStandardLibrary(t *testing.T) {
	for _, value := range []any{
		nil, true, int64(math.MinInt64), int64(math.MaxInt64), 0.1, 1e-7, 1e20, 1e21, math.Copysign(0, -1),
		"<a href='x'>&</a>", "\b\f\n\r\t\x00\x7f\\\"/", "\u2028\u2029é😀",
		[]any{}, []any(nil), map[string]any{}, map[string]any(nil),
		map[string]any{"b": 1.5, "B": []any{nil}, "\uffff": "", "😀": "", "<": "", "": ""},
	} {
		content := map[string]any{"value": value}
		want, wantErr := json.Marshal(content)
		if got, err := New(content).MarshalJSON(); string(got) != string(want) || err != nil || wantErr != nil {
			t.Errorf("got %s (%v), want %s (%v)", got, err, want, wantErr)
		}
	}
}
