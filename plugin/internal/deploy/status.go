package deploy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/app"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/propose"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/report"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/revision"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/workload"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Health sums up an app.
type Health string

// The kinds of health. Only the first is good.
const (
	Healthy   Health = "healthy"
	Unhealthy Health = "unhealthy"
	// Deploying and Deleting apps have a run under way, and Interrupted ones had a run that was killed.
	Deploying   Health = "deploying"
	Deleting    Health = "deleting"
	Interrupted Health = "interrupted"
	// Missing is that of an app that was expected and has no record, or of a label that no object has.
	Missing Health = "missing"
	// Unknown goes with an error.
	Unknown Health = "unknown"
)

// Status is how an app stands. Its texts hold no secret value.
type Status struct {
	App *app.App
	// Cluster is set only for an app of a project.
	Cluster string
	Health  Health
	// Lock is nil unless the app is locked.
	Lock *app.Lock
	// Revision is the newest, or nil if none can be read. Drift is nil without it.
	Revision *revision.Revision
	Drift    *Drift
	// Objects counts those that were judged.
	Objects int
	Unready []Unready
	// Notes say what could not be seen, and what is worth knowing about objects that count as ready.
	Notes []string
	Err   error
}

// Statuses reads the status of some apps. With explain, it also looks for the root cause of each unready object. It writes nothing.
func Statuses(ctx context.Context, client *kube.Client, apps []*app.App, optionsOf OptionsOf, explain bool) []Status {
	return readEach(client, apps, func(client *kube.Client, a *app.App) Status {
		c, s := newCommand(client, report.Silent{}, optionsOf(a).forStatus(), nil), Status{App: a, Lock: a.Lock()}
		if s.Health, s.Err = Missing, a.Err(); s.Err == nil && a.Exists() {
			s.Err = c.out.Conclude(ctx, c.readStatus(ctx, &s))
		}
		if s.Err != nil {
			s.Health = Unknown
		} else if explain {
			c.findCauses(ctx, s.Unready)
		}
		for i, note := range s.Notes {
			s.Notes[i] = c.out.Redact(note)
		}
		return s
	})
}

func (c command) readStatus(ctx context.Context, s *Status) error {
	a := s.App
	p, content, err := c.planNewest(ctx, s)
	if err == nil {
		s.Drift = &Drift{App: a, Revision: s.Revision.Number, Differences: c.differencesOf(p.Plan, false)}
	} else {
		if !errors.Is(err, ErrNoRevision) {
			s.Notes = append(s.Notes, "Drift and missing objects are not known: "+err.Error())
		}
		// The live objects can be judged without their manifests.
		content = &revision.Content{Configs: a.Record().Configs, Partial: true}
		if a.History().Releases().Chart.Release != "" {
			content.Chart = &revision.Chart{}
		}
		if p, err = c.planAsDeployed(ctx, a, content); err != nil {
			return err
		}
	}
	p.Checker.CustomResources = p.Checker.CustomResources || s.Revision != nil && s.Revision.AwaitedCustomResources
	if err := c.judgeObjects(ctx, s, p, content); err != nil {
		return err
	}
	s.Health = s.sumUp()
	if unlisted := p.Live.UnlistedOwn; len(unlisted) > 0 {
		names := strings.Join(report.Names(unlisted), ", ")
		runsPods := func(kind schema.GroupKind) bool { return kind == object.Pod || slices.Contains(workload.Kinds, kind) }
		if (s.Health == Healthy || s.Health == Missing) && slices.ContainsFunc(unlisted, runsPods) {
			return fmt.Errorf("The health of %s is not known, since these kinds could not be listed: %s", a, names)
		}
		s.Notes = append(s.Notes, "These kinds could not be listed, and are left out: "+names)
	}
	return nil
}

// planNewest plans the app's newest revision, which it adds to the status.
func (c command) planNewest(ctx context.Context, s *Status) (*propose.Proposal, *revision.Content, error) {
	if !s.App.Recorded() {
		return nil, nil, ErrNoRevision
	}
	history := s.App.History()
	revisions, err := history.Revisions(ctx)
	if err != nil || len(revisions) == 0 {
		return nil, nil, cmp.Or(err, ErrNoRevision)
	}
	if !history.IsCurrent(revisions, revisions[0]) && !history.Releases().Current.IsZero() {
		return nil, nil, errors.New("the last deploy has stored no revision")
	}
	s.Revision = &revisions[0]
	content, err := c.readNewest(ctx, s.App, revisions)
	if err != nil {
		return nil, nil, err
	}
	p, err := c.planAsDeployed(ctx, s.App, content)
	return p, content, err
}

func (s *Status) sumUp() Health {
	rec := s.App.Record()
	last := rec.Spec.LastChange
	switch running := s.Lock != nil && !s.Lock.Abandoned; {
	case !s.App.Recorded() && s.Objects == 0:
		return Missing
	case last.IsOpen() && running && last.Description == app.DeleteDescription:
		return Deleting
	case last.IsOpen() && running:
		return Deploying
	case last.IsOpen():
		return Interrupted
	case len(s.Unready) > 0:
		return Unhealthy
	case last.Unsuccessful() && (s.Drift == nil || s.Drift.Found() || rec.Hooks.Run != nil):
		// What is there is ready, but the failure may have left work undone.
		return Unhealthy
	}
	return Healthy
}
