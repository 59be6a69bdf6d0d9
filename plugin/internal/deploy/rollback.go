package deploy

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/config"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/ready"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/revision"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Target says what a rollback goes back to.
type Target struct {
	// Number is that of a revision, or zero for the last good one before the present state.
	Number int
	// RerunJobs treats what runs once as any deploy would.
	RerunJobs bool
}

// Rollback deploys an earlier revision.
func Rollback(ctx context.Context, client *kube.Client, ui UI, opts Options, target Target) (Outcome, error) {
	d := newDeployment(client, ui, opts)
	return d.conclude(ctx, d.rollBack(ctx, target))
}

func (d *deployment) rollBack(ctx context.Context, target Target) error {
	history, err := d.openHistory(ctx)
	if err != nil {
		return err
	}
	chosen, err := d.app.RollbackTarget(ctx, history, target.Number)
	if err != nil {
		return err
	}
	return d.restore(ctx, history, chosen, target.RerunJobs)
}

// openHistory reads the record and the revisions, once no deploy is under way.
func (d *deployment) openHistory(ctx context.Context) (revision.History, error) {
	if err := d.open(ctx); err != nil {
		return nil, err
	}
	if err := d.awaitTurn(ctx); err != nil {
		return nil, err
	}
	return d.app.Revisions(ctx)
}

// restore takes a revision through the sequence.
func (d *deployment) restore(ctx context.Context, history revision.History, r revision.Revision, rerunJobs bool) error {
	content, err := d.app.ReadRevision(ctx, r)
	if err != nil {
		return err
	}
	releases := d.app.History()
	d.action, d.rollbackTo, d.goesBack = fmt.Sprintf("rollback to %d", r.Number), r.Number, !d.app.IsCurrent(history, r)
	d.replay.Adopted = releases.WasAdopted
	if releases.RollbackTo == r.Number {
		d.ui.Note(fmt.Sprintf("The last rollback to revision %d did not succeed; going on with it", r.Number))
	}
	d.ui.Say(fmt.Sprintf("Rolling back to revision %d", r.Number))
	if err := d.maskAsSince(ctx, history, r); err != nil {
		return err
	}
	if err := d.replayContent(ctx, content); err != nil {
		return err
	}
	if content.Partial {
		d.ui.Note(fmt.Sprintf("Revision %d covers only a part of the app, so nothing is pruned", r.Number))
	}
	var held []string
	for _, manifest := range d.manifests {
		if runsOnce(manifest) && !rerunJobs {
			d.replay.Held[manifest.Key()] = true
			held = append(held, manifest.String())
		}
	}
	if len(held) > 0 {
		d.ui.Note("Not running again (rollback --rerun-jobs does): " + abridge(held, 10))
	}

	// Which revision is the right one was decided from the history as it stood.
	return d.converge(ctx, func(ctx context.Context) (*proposal, error) {
		if now := d.app.History(); !d.app.Exists() || !now.Change.Equal(releases.Change) || !now.Current.Equal(releases.Current) {
			return nil, d.errOvertaken()
		}
		return d.propose(ctx)
	})
}

// maskAsSince takes in the Config of the record and of each revision after r.
func (d *deployment) maskAsSince(ctx context.Context, history revision.History, r revision.Revision) error {
	documents := [][]json.RawMessage{d.app.Record().Configs}
	for _, later := range history {
		if later.Number <= r.Number {
			break
		}
		// A damaged revision must not bar the way back.
		if content, err := d.app.ReadRevision(ctx, later); err == nil {
			documents = append(documents, content.Configs)
		}
	}
	for _, stored := range documents {
		if err := d.maskAlsoBy(stored); err != nil {
			return err
		}
	}
	return nil
}

func (d *deployment) errOvertaken() error {
	return fmt.Errorf("%s was changed by another deploy in the meantime; look at its history before rolling back", d.app)
}

// runsOnce reports whether writing a manifest would start work that may not bear repeating.
func runsOnce(manifest *object.Object) bool {
	return !manifest.IsReference() && (manifest.Generated() || ready.RunsToEnd(manifest))
}

// acceptContent takes stored manifests as the input.
func (d *deployment) acceptContent(ctx context.Context, content *revision.Content) error {
	cfg, err := config.Restore(content.Configs)
	if err != nil {
		return fmt.Errorf("Reading the stored Config: %w", err)
	}
	d.DefaultScoping, d.AgainstLive, d.Foreign = content.Settings.DefaultScoping, content.Settings.AgainstLive, content.Settings.Foreign
	d.IntoNamespace, d.MapNamespaces, d.AllowEmpty = "", nil, true
	return d.acceptManifests(ctx, cfg, content.Manifests(), nil)
}

// replayContent prepares to plan a revision again.
func (d *deployment) replayContent(ctx context.Context, content *revision.Content) error {
	d.Patch = content.Partial
	d.replay.Held, d.replay.Nonces = map[object.Key]bool{}, map[object.Key]string{}
	for _, item := range content.Items {
		if item.Nonce != "" {
			d.replay.Nonces[item.Manifest.Key()] = item.Nonce
		}
	}
	return d.acceptContent(ctx, content)
}
