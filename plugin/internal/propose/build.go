package propose

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/engine"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/gather"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/parallel"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/rejection"
	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// dryRunRounds bounds how often the answers of dry runs may call for more, as they do through versioned objects that refer to each other.
const dryRunRounds = 6

// build calls plan.Build again each time that the plan depends on something that has yet to be read.
func build(ctx context.Context, in plan.Input, live *gather.State, owners *OtherApps, concurrency int) (_ *plan.Plan, _ check.Findings, err error) {
	p, findings := plan.Build(in)
	if found, err := live.FindHooks(ctx, slices.Concat(p.Changes, p.OnFailure)); err != nil {
		return nil, nil, err
	} else if found {
		in.Members, in.Others = live.Members, live.Others
		p, findings = plan.Build(in)
	}
	// This comes first, so that not even a dry run is sent for another app's object.
	if err := owners.CheckAdoptions(ctx, slices.Concat(p.Changes, p.OnFailure)...); err != nil {
		return nil, nil, err
	}
	if len(p.Unmatched) > 0 {
		if in.OtherPods, err = live.OtherPods(ctx, p.Unmatched); err != nil {
			return nil, nil, err
		}
		p, findings = plan.Build(in)
	}
	for round := 0; round < dryRunRounds && len(p.NeedsDryRun) > 0 && findings.Err() == nil; round++ {
		// A refusal is an answer too.
		_ = parallel.Each(p.NeedsDryRun, concurrency, func(_ int, question *plan.DryRun) (refusal error) {
			question.Response, refusal = dryRun(ctx, live.Cluster, question)
			question.Invalid = rejection.IsInvalid(refusal)
			return refusal
		})
		for _, question := range p.NeedsDryRun {
			in.DryRuns[question.Live.Key()] = append(in.DryRuns[question.Live.Key()], question)
		}
		p, findings = plan.Build(in)
	}
	if slices.ContainsFunc(p.Changes, retiresVersion) && live.Listings[object.Pod] == nil {
		// Only now is it worth asking which versions the app's pods still use.
		pods, err := live.Pods(ctx)
		if err != nil {
			return nil, nil, err
		}
		in.Members = slices.Concat(in.Members, pods)
		p, findings = plan.Build(in)
	}
	return p, findings, ctx.Err()
}

func retiresVersion(change *plan.Change) bool {
	return change.Retired && change.Live.HasAnnotation(object.AnnotationVersioned)
}

// dryRun returns what the server would make of a write, or nil if it will not say.
func dryRun(ctx context.Context, cluster engine.Cluster, question *plan.DryRun) (*object.Object, error) {
	resource, body := cluster.Resource(question.Request), question.Request.DeepCopy()
	if !resource.SupportsDryRun() {
		return nil, nil
	}
	options := kube.WriteOptions{DryRun: true, FieldValidation: metav1.FieldValidationIgnore, OnWarning: func(string) {}}
	if question.Create {
		body.SetName(kube.GenerateName(body.Name()))
		body.SetAnnotation(object.AnnotationIdentity, body.Identity())
		return cluster.Client.Create(ctx, resource, engine.WithoutAddressesOf(question.Live, body), options)
	}
	update := func(body *object.Object) (*object.Object, error) {
		return cluster.Client.Update(ctx, resource, body, options)
	}
	return cluster.Client.RetryOnConflict(ctx, resource, body, update, func(current *object.Object, conflict error) (*object.Object, error) {
		if current == nil {
			return nil, conflict
		}
		// The question is about the body, whatever has happened to the object since it was listed.
		object.Set(body.Content, current.ResourceVersion(), "metadata", "resourceVersion")
		return body, nil
	})
}
