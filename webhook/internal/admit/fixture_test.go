package admit

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"

	"github.com/kubectlkapp/kubectl-kapp/shared/graph"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
	"github.com/kubectlkapp/kubectl-kapp/shared/record"
)

// Label values, and users by what they may update.
const (
	shop, blog, unrecorded = "100", "200", "300"

	deployer   = "deployer" // shop's record
	blogger    = "blogger"  // blog's record
	admin      = "admin"    // both
	stranger   = "stranger" // neither
	controller = "system:serviceaccount:ops:operator"
)

func afterGroup(group string) string { return "upsert after upserting " + group }

func summary(classes ...graph.Class) *graph.Summary {
	return &graph.Summary{Version: graph.SummaryVersion, Classes: classes}
}

func class(op graph.Operation, group string, rules ...string) graph.Class {
	return graph.Class{Op: op, Groups: []string{group}, Rules: rules}
}

var shopSummary = summary(class(graph.OpKeep, "database"), class(graph.OpKeep, "web", afterGroup("database")))

// world is a cluster's apps by label value.
type world struct {
	cached, live map[string][]App
	// The errors to give, if any.
	cacheErr, rereadErr, accessErr error
}

func newWorld() *world {
	apps := func() map[string][]App {
		return map[string][]App{
			shop:    {{Namespace: "ns", Name: "shop", Summary: shopSummary}},
			blog:    {{Namespace: "ns", Name: "blog"}},
			"label": {{Namespace: "ns", Name: "made-up"}},
		}
	}
	return &world{cached: apps(), live: apps()}
}

func (w *world) Holders(value string) ([]App, error) { return w.cached[value], w.cacheErr }

func (w *world) Reread(_ context.Context, value string, _ []App) ([]App, error) {
	return w.live[value], w.rereadErr
}

func (w *world) Groups(string, []string) ([]string, error) {
	return graph.Groups(shopSummary), w.cacheErr
}

func (w *world) MayUpdate(_ context.Context, user authenticationv1.UserInfo, app App) (bool, error) {
	return slices.Contains(map[string][]string{"shop": {deployer, admin}, "blog": {blogger, admin}}[app.Name], user.Username), w.accessErr
}

type edit func(*object.Object)

func build(apiVersion, kind string, edits []edit) *object.Object {
	o := object.New(map[string]any{"apiVersion": apiVersion, "kind": kind, "metadata": map[string]any{"namespace": "ns", "name": "thing"}})
	for _, e := range edits {
		e(o)
	}
	return o
}

func service(edits ...edit) *object.Object    { return build("v1", "Service", edits) }
func deployment(edits ...edit) *object.Object { return build("apps/v1", "Deployment", edits) }

func set(value any, path ...string) edit {
	return func(o *object.Object) { object.Set(o.Content, value, path...) }
}
func annotation(key, value string) edit { return set(value, "metadata", "annotations", key) }
func label(key, value string) edit      { return set(value, "metadata", "labels", key) }
func rule(text string) edit             { return annotation(object.AnnotationChangeRule, text) }
func group(name string) edit            { return annotation(object.AnnotationChangeGroup, name) }
func labelled(value string) edit        { return label(object.LabelApp, value) }
func identified(o *object.Object)       { o.SetAnnotation(object.AnnotationIdentity, o.Identity()) }

func ownedBy(value string) edit {
	return func(o *object.Object) {
		labelled(value)(o)
		identified(o)
	}
}

func generated(prefix, name string) edit {
	return func(o *object.Object) {
		set(prefix, "metadata", "generateName")(o)
		o.SetName(name)
	}
}

func appRecord(name, value string, s *graph.Summary, edits ...edit) *object.Object {
	o := build("v1", "ConfigMap", []edit{
		set(name, "metadata", "name"), label(object.LabelIsApp, ""),
		set(`{"labelKey":"kapp.k14s.io/app","labelValue":"`+value+`","lastChange":{}}`, "data", record.KeySpec),
	})
	if s != nil {
		text, _ := json.Marshal(s)
		set(string(text), "data", record.KeySummary)(o)
	}
	for _, e := range edits {
		e(o)
	}
	return o
}

func opened(o *object.Object) {
	set(strings.Replace(o.Text("data", record.KeySpec), "{}", `{"startedAt":"2025-03-01T12:00:00Z"}`, 1), "data", record.KeySpec)(o)
}
