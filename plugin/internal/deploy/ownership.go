package deploy

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/app"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/engine"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/merge"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Findings about objects that are not the app's to take.
const (
	CodeOwnedElsewhere check.Code = "owned-elsewhere"
	CodeAppRecord      check.Code = "app-record"
)

// checkOwnership refuses manifests whose live objects belong to another app.
func (d *deployment) checkOwnership(ctx context.Context, p *plan.Plan) error {
	var findings check.Findings
	for _, change := range p.Changes {
		manifest, live := change.Desired, change.Live
		if manifest == nil || live == nil || manifest.IsReference() || d.label.Marks(live) {
			continue
		}
		finding := check.Finding{Severity: check.Error, Position: manifest.Source.Position}
		if live.HasLabel(object.LabelIsApp) {
			finding.Code, finding.Heading = CodeAppRecord, "Disallowed labels errors"
			finding.Message = fmt.Sprintf("Resource '%s' has a disallowed label '%s'", live, object.LabelIsApp)
			finding.Remedy = "it is the record of an app, so choose another name"
			findings = append(findings, finding)
			continue
		}
		label, taken := d.foreignLabel(live)
		if !taken || d.OverrideOwnership {
			continue
		}
		owner := d.ownerOf(ctx, label)
		if owner != nil && slices.Contains(d.OverrideApps, owner.Name()) || d.isAbandoned(ctx, live, label) {
			continue
		}
		finding.Code, finding.Heading = CodeOwnedElsewhere, "Ownership errors"
		finding.Message = fmt.Sprintf("Resource '%s' is already associated with a different label '%s'", live, label)
		if owner != nil {
			finding.Message = fmt.Sprintf("Resource '%s' is already associated with a different app '%s' namespace: %s (label '%s')",
				live, owner.Name(), owner.Namespace(), label)
		} else if distant, _ := d.findOwner(ctx, "", label); distant != nil {
			finding.Message += fmt.Sprintf(", that of app '%s' in namespace '%s'", distant.Name(), distant.Namespace())
		}
		findings = append(findings, finding)
	}
	if err := findings.Err(); err != nil {
		return engine.DetailedError{Err: err, Detail: "To refer to an object without owning it, annotate its manifest with " +
			object.AnnotationExists + ". To take it over, pass --dangerous-ownership-override-allowed-apps."}
	}
	return nil
}

// foreignLabel returns the label that makes a live object another app's.
func (d *deployment) foreignLabel(live *object.Object) (object.AppLabel, bool) {
	for _, key := range []string{d.label.Key, object.LabelApp} {
		if value, found := live.Label(key); found {
			return object.AppLabel{Key: key, Value: value}, true
		}
	}
	return object.AppLabel{}, false
}

// ownerOf returns the app beside ours that has the label. Without the right to look, there is none.
func (d *deployment) ownerOf(ctx context.Context, label object.AppLabel) *app.App {
	owner, _ := d.findOwner(ctx, d.app.Namespace(), label)
	return owner
}

type ownerQuestion struct {
	namespace string
	label     object.AppLabel
}

// findOwner asks the cluster once, however many objects have the label.
func (d *deployment) findOwner(ctx context.Context, namespace string, label object.AppLabel) (*app.App, error) {
	type answer = func() (*app.App, error)
	ask, _ := d.owners.LoadOrStore(ownerQuestion{namespace, label}, sync.OnceValues(func() (*app.App, error) {
		return app.Owner(ctx, d.client, namespace, label)
	}))
	return ask.(answer)()
}

// isAbandoned recognises two things whose label no record has: what a deleted app
// left terminating, and the Namespace that a first deploy created for its record
// before it was cut short.
func (d *deployment) isAbandoned(ctx context.Context, live *object.Object, label object.AppLabel) bool {
	if !d.isHome(live) && !live.Terminating() {
		return false
	}
	owner, err := d.findOwner(ctx, "", label)
	if err != nil {
		// Waiting for an object to go takes it from nobody, so a look nearby will do.
		return live.Terminating() && d.ownerOf(ctx, label) == nil
	}
	return owner == nil
}

// isHome reports whether o is the Namespace that holds the app's record.
func (d *deployment) isHome(o *object.Object) bool {
	return d.app.Recorded() && o.IsNamespace() && o.Name() == d.app.Namespace()
}

// noteAdoptions names each existing object that the app takes over, and who had it.
func (d *deployment) noteAdoptions(ctx context.Context, p *plan.Plan) {
	for _, change := range p.Changes {
		if !change.Adopts || !change.Writes() {
			continue
		}
		manager := merge.Manager(change.Live)
		if label, taken := d.foreignLabel(change.Live); taken {
			manager = fmt.Sprintf("the app with label '%s'", label)
			owner := d.ownerOf(ctx, label)
			if owner == nil {
				owner, _ = d.findOwner(ctx, "", label)
			}
			if owner != nil {
				manager = fmt.Sprintf("app '%s' in namespace '%s'", owner.Name(), owner.Namespace())
			}
		}
		if manager == "" {
			d.ui.Note(fmt.Sprintf("Adopting %s, which already exists", change.Live))
		} else {
			d.ui.Note(fmt.Sprintf("Adopting %s, managed until now by %s", change.Live, manager))
		}
	}
}
