// Package admit decides whether a write may go ahead: a request and facts about
// the cluster's apps in, a verdict out. It is a guardrail rather than a security
// boundary, so it checks only what a write adds, and admits what it cannot check.
package admit

import (
	"context"
	"slices"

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

func (a App) equal(other App) bool {
	return a.Namespace == other.Namespace && a.Name == other.Name && a.Summary.Equal(other.Summary)
}

// Facts answers questions about the cluster. Any error turns the verdict into a warning.
type Facts interface {
	// Holders returns the records that hold a value of the app label. It may lag behind the cluster.
	Holders(value string) ([]App, error)
	// Reread returns those of the holders that still hold the value, as they are now.
	Reread(ctx context.Context, value string, holders []App) ([]App, error)
	// Groups returns change groups that the apps recorded in a namespace declare: all
	// those among wanted, and any others among which to look for a similar name.
	Groups(namespace string, wanted []string) ([]string, error)
	// MayUpdate reports whether a user may update an app's record.
	MayUpdate(ctx context.Context, user authenticationv1.UserInfo, app App) (bool, error)
}

// Decide checks a request. A finding whose severity is check.Error denies it.
func Decide(ctx context.Context, r Request, facts Facts) Verdict {
	if r.Object.Terminating() || !r.changesObject() && !r.changesRecord() {
		return nil
	}
	if isCopy(r.Object) && !isOwned(r.Old) && !isRecord(r.Object) {
		return nil
	}
	c := &checker{Request: r, facts: facts, found: map[string][]App{}}
	verdict, err := c.runChecks(ctx)
	if err == nil && c.needsLiveRecords {
		// A deploy writes its objects right after its record, which the cache may not have seen yet.
		var stale bool
		if stale, err = c.reread(ctx); stale {
			verdict, err = c.runChecks(ctx)
		}
	}
	if err != nil {
		return Unchecked(err)
	}
	return verdict
}

// checker holds the state of one call of Decide.
type checker struct {
	Request
	facts Facts
	// needsLiveRecords is set when a finding depends on a cached record, which may be out of date.
	needsLiveRecords bool
	// found holds the records that the checks have looked up, by label value.
	found map[string][]App
}

func (c *checker) runChecks(ctx context.Context) (Verdict, error) {
	var steps []func(context.Context) (check.Findings, error)
	if c.changesObject() {
		steps = append(steps, c.checkAnnotations, c.checkReferences, c.checkLeavingApp, c.checkJoiningApp)
	}
	if c.changesRecord() {
		steps = append(steps, c.checkRecord)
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
func (c *checker) holders(value string) ([]App, error) {
	if holders, known := c.found[value]; known || !isRecordable(value) {
		return holders, nil
	}
	holders, err := c.facts.Holders(value)
	c.found[value] = holders
	return holders, err
}

// reread brings the records that were found up to date, and reports whether any had changed.
func (c *checker) reread(ctx context.Context) (stale bool, err error) {
	for value, cached := range c.found {
		if c.found[value], err = c.facts.Reread(ctx, value, cached); err != nil {
			return false, err
		}
		stale = stale || !slices.EqualFunc(cached, c.found[value], App.equal)
	}
	return stale, nil
}

// authorised reports whether the user may update any of the records.
func (c *checker) authorised(ctx context.Context, holders []App) (bool, error) {
	for _, app := range holders {
		if allowed, err := c.facts.MayUpdate(ctx, c.User, app); allowed || err != nil {
			return allowed, err
		}
	}
	c.needsLiveRecords = true
	return false, nil
}
