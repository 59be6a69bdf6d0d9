package deploy

import (
	"context"
	"sync"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/merge"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// doubtRounds bounds how often dry runs may raise new doubts, through versioned objects that refer to each other.
const doubtRounds = 4

// askServer dry-runs the writes whose effect only the server knows, adds the answers to in, and plans again.
func (d *deployment) askServer(ctx context.Context, in *plan.Input, p *plan.Plan, findings check.Findings) (*plan.Plan, check.Findings) {
	for round := 0; round < doubtRounds && len(p.Doubts) > 0 && findings.Err() == nil; round++ {
		d.dryRunDoubts(ctx, p.Doubts, in.DryRuns)
		p, findings = plan.Build(*in)
	}
	return p, findings
}

func (d *deployment) mergeOptions() merge.Options {
	return merge.Options{Config: d.config, Foreign: d.Foreign, AgainstLive: d.AgainstLive}
}

// dryRunDoubts asks the server what it would make of each write. Where it will
// not say, as to a read-only user, the local answer stands.
func (d *deployment) dryRunDoubts(ctx context.Context, writes []*object.Object, answers map[object.Key]plan.DryRun) {
	var mu sync.Mutex
	var group errgroup.Group
	group.SetLimit(d.Limits.Concurrency)
	options := kube.WriteOptions{DryRun: true, FieldValidation: metav1.FieldValidationIgnore, OnWarning: func(string) {}}
	for _, write := range writes {
		group.Go(func() error {
			var response *object.Object
			if resource := d.cluster.Resource(write); resource.SupportsDryRun() {
				response, _ = d.client.Update(ctx, resource, write, options)
			}
			mu.Lock()
			defer mu.Unlock()
			answers[write.Key()] = plan.DryRun{Request: write, Response: response}
			return nil
		})
	}
	_ = group.Wait()
}
