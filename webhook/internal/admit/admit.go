// Package admit decides whether a write may go ahead: a request and facts about
// the cluster's apps in, a verdict out. It is a guardrail rather than a security
// boundary, so it judges only what a write adds, and in doubt it admits.
package admit

import (
	"context"

	authenticationv1 "k8s.io/api/authentication/v1"

	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/graph"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Request is a create or an update.
type Request struct {
	// Old is nil for a create.
	Object, Old *object.Object
	User        authenticationv1.UserInfo
	DryRun      bool
}

// App is the record of an app.
type App struct {
	Namespace, Name string
	// Summary is nil if the record has none that this release can read.
	Summary *graph.Summary
}

// String names the app as the plugin does.
func (a App) String() string { return "app '" + a.Name + "' (namespace: " + a.Namespace + ")" }

// Facts answers questions about the cluster. Any error turns the verdict into a warning.
type Facts interface {
	// Holders returns the records that hold a value of the app label. It may lag behind the cluster.
	Holders(value string) ([]App, error)
	// Reread returns those of the holders that still hold the value, as they are now.
	Reread(ctx context.Context, value string, holders []App) ([]App, error)
	// Groups returns change groups that the apps recorded in a namespace declare: all
	// those among wanted, and as many others as are worth searching for a near name.
	Groups(namespace string, wanted []string) ([]string, error)
	// MayUpdate reports whether a user may update an app's record.
	MayUpdate(ctx context.Context, user authenticationv1.UserInfo, app App) (bool, error)
}

// Decide judges a request. A finding whose severity is check.Error denies it.
func Decide(ctx context.Context, r Request, facts Facts) Verdict {
	if r.Object.Terminating() || !r.changesObject() && !r.changesRecord() {
		return nil
	}
	if isCopy(r.Object) && !isOwned(r.Old) && !isRecord(r.Object) {
		return nil
	}
	j := &judge{Request: r, facts: facts}
	verdict, err := j.judge(ctx)
	if err == nil && j.confirm {
		// A deploy writes its objects right after its record, which the cache may not have seen yet.
		j.live = true
		verdict, err = j.judge(ctx)
	}
	if err != nil {
		return Unchecked(err)
	}
	return verdict
}

// judge holds the state of one decision.
type judge struct {
	Request
	facts Facts
	// confirm is set by an objection that rests on a record. It stands only if it does so with live ones.
	confirm, live bool
	// found spares the steps of one pass from looking up the same records again.
	found map[string][]App
}

func (j *judge) judge(ctx context.Context) (Verdict, error) {
	j.found = map[string][]App{}
	var steps []func(context.Context) (check.Findings, error)
	if j.changesObject() {
		steps = append(steps, j.annotations, j.references, j.leaving, j.joining)
	}
	if j.changesRecord() {
		steps = append(steps, j.record)
	}
	var verdict Verdict
	for _, step := range steps {
		findings, err := step(ctx)
		if err != nil {
			return nil, err
		}
		verdict = append(verdict, findings...)
	}
	return verdict, nil
}

// holders returns the records of the app with this label value, if it is a recorded one.
func (j *judge) holders(ctx context.Context, value string) ([]App, error) {
	if holders, known := j.found[value]; known || !isRecordable(value) {
		return holders, nil
	}
	holders, err := j.facts.Holders(value)
	if err == nil && j.live {
		holders, err = j.facts.Reread(ctx, value, holders)
	}
	j.found[value] = holders
	return holders, err
}

// authorised reports whether the user may update any of the records.
func (j *judge) authorised(ctx context.Context, holders []App) (bool, error) {
	for _, app := range holders {
		if allowed, err := j.facts.MayUpdate(ctx, j.User, app); allowed || err != nil {
			return allowed, err
		}
	}
	j.confirm = true
	return false, nil
}
