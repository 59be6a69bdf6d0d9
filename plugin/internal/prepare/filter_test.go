package prepare

import (
	"testing"
	"time"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

func TestFilter(t *testing.T) {
	now := time.Date(2024, 3, 1, 10, 0, 0, 0, time.UTC)
	objects := parseAll(t, `
{apiVersion: v1, kind: Service, metadata: {name: web, namespace: shop, labels: {tier: front}}}
---
{apiVersion: v1, kind: Secret, metadata: {name: web-login, namespace: shop-db, labels: {tier: back}}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: shop}}`)
	object.Set(objects[0].Content, "2024-03-01T09:59:00Z", "metadata", "creationTimestamp")
	type list = []string
	// want says which of the three objects match.
	for _, c := range []struct {
		flags FilterFlags
		want  string
	}{
		{FilterFlags{}, "123"},
		{FilterFlags{Kinds: list{"Se%"}}, "12-"},
		{FilterFlags{Kinds: list{"service"}}, "---"},
		{FilterFlags{Names: list{"*login", "shop"}}, "-23"},
		{FilterFlags{Names: list{"%eb*"}, Namespaces: list{"shop"}}, "1--"},
		{FilterFlags{Names: list{"w*b"}}, "---"},
		{FilterFlags{Namespaces: list{"%"}}, "123"},
		{FilterFlags{KindNames: list{"Service/web", "Secret/web%"}}, "1--"},
		{FilterFlags{KindNamespaces: list{"Namespace/", "Secret/shop-db"}}, "-23"},
		{FilterFlags{KindNsNames: list{"Service/shop/web", "Namespace//shop"}}, "1-3"},
		{FilterFlags{Labels: list{"tier=front", "!tier"}}, "1-3"},
		{FilterFlags{Age: "5m+"}, "-23"},
		{FilterFlags{Age: "5m-"}, "1--"},
		{FilterFlags{JSON: "{}"}, "---"},
		{FilterFlags{JSON: `{"not":{"resource":{"kinds":["Service"]}}}`, Kinds: list{"Service"}}, "-23"},
		{FilterFlags{JSON: `{"or":[{"resource":{"names":["shop"]}},{"resource":{"labels":["tier in (x,back)",null]}}]}`}, "-23"},
		{FilterFlags{JSON: `{"and":[{"resource":{}},{"Resource":{"createdAtAfterTime":"2024-01-01T00:00:00Z"}}]}`}, "1--"},
		{FilterFlags{JSON: `{"resource":{"createdAtBeforeTime":"2024-01-01T00:00:00Z","namespaces":["s%"],"kindNames":["Secret/web-login"],
"kindNamespaces":["Secret/shop-db"],"kindNsNames":["Secret/shop-db/web-login"]}}`}, "-2-"},
	} {
		filter, err := NewFilter(c.flags, now)
		wantError(t, err, "")
		for i, o := range objects {
			if got := filter.Matches(o); got != (c.want[i] != '-') {
				t.Errorf("%+v on %s: got %t", c.flags, o, got)
			}
		}
	}
	if filter, _ := NewFilter(FilterFlags{}, now); filter != nil {
		t.Error("got a filter without flags")
	}
}

func TestBadFilters(t *testing.T) {
	for want, flags := range map[string]FilterFlags{
		`--filter-age: "5m"`:                       {Age: "5m"},
		`--filter-age: "+"`:                        {Age: "+"},
		"--filter-labels: invalid label selector":  {Labels: []string{"a in ("}},
		"--filter-kind-name: ":                     {KindNames: []string{"Service"}},
		"--filter: invalid JSON at character 8":    {JSON: `{"not":x}`},
		"--filter: unexpected string at character": {JSON: `{"resource":{"kinds":"Service"}}`},
		`unknown field "kind"`:                     {JSON: `{"resource":{"kind":["Service"]}}`},
		"text after the JSON value":                {JSON: "{}{}"},
	} {
		_, err := NewFilter(flags, time.Time{})
		wantError(t, err, want)
	}
	_, err := NewChangeFilter(`{"ops":["create"]}`)
	wantError(t, err, `--diff-filter: unknown op "create"; use one of add,`)
}

func TestChangeFilter(t *testing.T) {
	o := build(t, service, "")
	// The value says which of an add, an update and a delete match.
	for text, want := range map[string]string{
		"": "aud", "{}": "aud",
		`{"ops":["add","delete"]}`:                               "a-d",
		`{"not":{"ops":["add"]}}`:                                "-ud",
		`{"newResource":{"kinds":["Service"]},"ops":["delete"]}`: "au-",
		`{"existingResource":{"kinds":["Secret"]}}`:              "---",
		`{"and":[{"newResource":{}},{"existingResource":{}}]}`:   "-u-",
		`{"or":[{"ops":["keep"]},{"existingResource":{}}]}`:      "-ud",
	} {
		filter, err := NewChangeFilter(text)
		wantError(t, err, "")
		for i, got := range []bool{filter.Matches("add", o, nil), filter.Matches("update", o, o), filter.Matches("delete", nil, o)} {
			if got != (want[i] != '-') {
				t.Errorf("%s on change %d: got %t", text, i, got)
			}
		}
	}
}
