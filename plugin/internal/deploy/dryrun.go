package deploy

import (
	"context"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/engine"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/merge"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/rejection"
	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// doubtRounds bounds how often dry runs may raise new doubts, as they do through versioned objects that refer to each other.
const doubtRounds = 6

// askServer dry-runs the writes whose effect only the server knows, adds the answers to in, and plans again.
func (d *deployment) askServer(ctx context.Context, in *plan.Input, p *plan.Plan, findings check.Findings) (*plan.Plan, check.Findings) {
	for round := 0; round < doubtRounds && len(p.Doubts) > 0 && findings.Err() == nil; round++ {
		var group errgroup.Group
		group.SetLimit(d.Limits.Concurrency)
		for _, doubt := range p.Doubts {
			in.DryRuns[doubt.Live.Key()] = append(in.DryRuns[doubt.Live.Key()], doubt)
			group.Go(func() error {
				response, refusal := d.dryRunDoubt(ctx, doubt)
				doubt.Response, doubt.Invalid = response, rejection.IsInvalid(refusal)
				return nil
			})
		}
		_ = group.Wait()
		p, findings = plan.Build(*in)
	}
	return p, findings
}

func (d *deployment) mergeOptions() merge.Options {
	return merge.Options{
		Config: d.config, Foreign: d.Foreign, AgainstLive: d.AgainstLive,
		Scalable: func(o *object.Object) bool { return d.cluster.Resource(o).Scalable },
	}
}

// dryRunDoubt returns what the server would make of a write, or nil if it will not say.
func (d *deployment) dryRunDoubt(ctx context.Context, doubt *plan.DryRun) (*object.Object, error) {
	resource, body := d.cluster.Resource(doubt.Request), doubt.Request.DeepCopy()
	if !resource.SupportsDryRun() {
		return nil, nil
	}
	options := kube.WriteOptions{DryRun: true, FieldValidation: metav1.FieldValidationIgnore, OnWarning: func(string) {}}
	if doubt.Create {
		body.SetName(generateName(body.Name()))
		body.SetAnnotation(object.AnnotationIdentity, body.Identity())
		return d.client.Create(ctx, resource, engine.WithoutAddressesOf(doubt.Live, body), options)
	}
	for attempt := 1; ; attempt++ {
		response, refusal := d.client.Update(ctx, resource, body, options)
		if !apierrors.IsConflict(refusal) || attempt == dryRunAttempts {
			return response, refusal
		}
		// The question is about the body, whatever has happened to the object since it was listed.
		current, err := d.client.Get(ctx, resource, body.Namespace(), body.Name())
		if err != nil || current == nil {
			return nil, refusal
		}
		object.Set(body.Content, current.ResourceVersion(), "metadata", "resourceVersion")
	}
}

// dryRunAttempts bounds the race of a dry run against a writer that keeps touching the object.
const dryRunAttempts = 3
