package propose

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/app"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/engine"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/gather"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/merge"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/parallel"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/report"
	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
	"github.com/kubectlkapp/kubectl-kapp/shared/record"
)

// Findings about objects that are not the app's to take.
const (
	CodeOwnedElsewhere check.Code = "owned-elsewhere"
	CodeAppRecord      check.Code = "app-record"
)

// Override names the apps whose objects may be taken over or deleted.
type Override struct {
	All  bool
	Apps []string
}

// OtherApps finds the other apps that objects belong to. It is safe for concurrent use.
type OtherApps struct {
	live      *gather.State
	override  Override
	importing bool
	// arriving is as in plan.Siblings.
	arriving map[object.Key]*object.Object
	answers  parallel.Memo[ownerQuestion, *app.App]
}

type ownerQuestion struct {
	namespace string
	label     object.AppLabel
}

// find looks in a namespace, or in all, for the app that has a label. It asks the cluster once, however many objects have it.
func (o *OtherApps) find(ctx context.Context, namespace string, label object.AppLabel) (*app.App, error) {
	return o.answers.Get(ownerQuestion{namespace, label}, func() (*app.App, error) { return app.Owner(ctx, o.live.Client, namespace, label) })
}

// findBeside returns the app in our record's namespace that has the label. Without the right to look, there is none.
func (o *OtherApps) findBeside(ctx context.Context, label object.AppLabel) *app.App {
	owner, _ := o.find(ctx, o.live.App.Namespace(), label)
	return owner
}

func (o *OtherApps) findAnywhere(ctx context.Context, label object.AppLabel) (*app.App, error) {
	if owner := o.findBeside(ctx, label); owner != nil {
		return owner, nil
	}
	return o.find(ctx, "", label)
}

// appLabel returns the label that makes a live object some app's.
func (o *OtherApps) appLabel(live *object.Object) (object.AppLabel, bool) {
	for _, key := range []string{o.live.App.Label().Key, object.LabelApp} {
		if value, found := live.Label(key); found {
			return object.AppLabel{Key: key, Value: value}, true
		}
	}
	return object.AppLabel{}, false
}

// CheckAdoptions refuses manifests whose live objects belong to another app.
func (o *OtherApps) CheckAdoptions(ctx context.Context, changes ...*plan.Change) error {
	var findings check.Findings
	for _, change := range changes {
		manifest, live := change.Desired, change.Live
		if manifest == nil || live == nil || manifest.IsReference() || change.Held || o.live.App.Label().Marks(live) {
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
		label, taken := o.appLabel(live)
		if arriving := o.arriving[live.Key()]; !taken || o.override.All || arriving != nil && label.Marks(arriving) {
			continue
		}
		owner := o.findBeside(ctx, label)
		if owner != nil && slices.Contains(o.override.Apps, owner.Name()) || o.isAbandoned(ctx, live, label) {
			continue
		}
		finding.Code, finding.Heading = CodeOwnedElsewhere, "Ownership errors"
		finding.Message = fmt.Sprintf("Resource '%s' is already associated with a different label '%s'", live, label)
		if owner != nil {
			finding.Message = fmt.Sprintf("Resource '%s' is already associated with a different app '%s' namespace: %s (label '%s')",
				live, owner.Name(), owner.Namespace(), label)
		} else if distant, _ := o.find(ctx, "", label); distant != nil {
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

// isAbandoned recognises three things whose label no record has: what a deleted app
// left terminating, the Namespace that a first deploy created for its record
// before it was cut short, and a release that was given back to Helm after an import.
func (o *OtherApps) isAbandoned(ctx context.Context, live *object.Object, label object.AppLabel) bool {
	if !o.live.HoldsRecord(live) && !live.Terminating() && !o.importing {
		return false
	}
	owner, err := o.find(ctx, "", label)
	if err != nil {
		// Waiting for an object to go takes it from nobody, so a look nearby will do.
		return live.Terminating() && o.findBeside(ctx, label) == nil
	}
	return owner == nil
}

// Manager says who has managed an object that the app adopts, or returns "".
func (o *OtherApps) Manager(ctx context.Context, live *object.Object) string {
	label, taken := o.appLabel(live)
	if !taken {
		return merge.Manager(live)
	}
	if owner, _ := o.findAnywhere(ctx, label); owner != nil {
		return fmt.Sprintf("app '%s' in namespace '%s'", owner.Name(), owner.Namespace())
	}
	return fmt.Sprintf("the app with label '%s'", label)
}

// CheckCascade refuses a cascade that reaches an app which the ownership flags do not name.
func (o *OtherApps) CheckCascade(ctx context.Context, c gather.Cascade) error {
	if o.override.All {
		return nil
	}
	var taken []string
	for _, content := range c.Contents {
		if owner, protected := o.otherAppOf(ctx, content); protected {
			taken = append(taken, fmt.Sprintf("%s, of %s", content, owner))
		}
	}
	if slices.Sort(taken); len(taken) == 0 {
		return nil
	}
	return engine.DetailedError{
		Err: fmt.Errorf("Deleting %s would also delete objects of another app", c.Container),
		Detail: strings.Join(report.Section("It holds:", taken), "\n") + fmt.Sprintf("\nKeep the %s in the input, annotate it with %s=orphan, "+
			"delete that app first, or name it in --dangerous-ownership-override-allowed-apps.", c.Container.Kind(), object.AnnotationDeleteStrategy),
	}
}

// otherAppOf describes the app that an object belongs to or records, unless there is none or the ownership flags name it.
func (o *OtherApps) otherAppOf(ctx context.Context, live *object.Object) (description string, protected bool) {
	if live.Is(object.ConfigMap) && live.HasLabel(object.LabelIsApp) {
		name := strings.TrimSuffix(live.Name(), record.NameSuffix)
		return fmt.Sprintf("app '%s'", name), !slices.Contains(o.override.Apps, name)
	}
	label, labelled := o.appLabel(live)
	if !labelled || label == o.live.App.Label() {
		return "", false
	}
	owner, err := o.findAnywhere(ctx, label)
	if owner == nil {
		// A label that no record has is left over from a deleted app.
		return fmt.Sprintf("the app with label '%s'", label), err != nil
	}
	return fmt.Sprintf("app '%s'", owner.Name()), !slices.Contains(o.override.Apps, owner.Name())
}
