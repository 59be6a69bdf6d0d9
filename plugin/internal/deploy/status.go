package deploy

import (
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
		e := examiner{newCommand(client, report.Silent(), optionsOf(a).forStatus(), nil), a}
		s := Status{App: a, Lock: a.Lock(), Health: Missing, Err: a.Err()}
		if s.Err == nil && a.Exists() {
			s.Err = e.out.Conclude(ctx, e.readStatus(ctx, &s))
		}
		if s.Err != nil {
			s.Health = Unknown
		} else if explain {
			e.findCauses(ctx, s.Unready)
		}
		for i, note := range s.Notes {
			s.Notes[i] = e.out.Redact(note)
		}
		return s
	})
}

func (e examiner) readStatus(ctx context.Context, s *Status) error {
	a := e.app
	var p *propose.Proposal
	var content *revision.Content
	newest, outdated, err := e.newestRevision(ctx)
	if outdated {
		err = errors.New("the last deploy has stored no revision")
	} else if err == nil {
		s.Revision = &newest
		p, content, err = e.planRevision(ctx, newest)
	}
	if err == nil {
		s.Drift = &Drift{App: a, Revision: newest.Number, Differences: e.differencesOf(p.Plan, false)}
	} else {
		if a.Recorded() && !errors.Is(err, ErrNoRevision) {
			s.Notes = append(s.Notes, "Drift and missing objects are not known: "+err.Error())
		}
		// The live objects can be judged without their manifests.
		content = &revision.Content{Configs: a.Record().Configs, Partial: true}
		if a.History().Releases().Chart.Release != "" {
			content.Chart = &revision.Chart{}
		}
		if p, err = e.planAsDeployed(ctx, content); err != nil {
			return err
		}
	}
	if s.Revision != nil && s.Revision.AwaitedCustomResources {
		p.Checker.CustomResources = true
	}
	if err := e.judgeObjects(ctx, s, p, content); err != nil {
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

func (s *Status) sumUp() Health {
	rec := s.App.Record()
	last := rec.Spec.LastChange
	running := s.Lock != nil && !s.Lock.Abandoned
	switch {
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
