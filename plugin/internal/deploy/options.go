package deploy

import (
	"context"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/app"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/diff"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/engine"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/merge"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/prepare"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/source"
	"github.com/kubectlkapp/kubectl-kapp/shared/record"
)

// UI is how a deploy talks to its user. Its methods may be called concurrently.
// Text arrives with secret values removed, but may hold control characters.
type UI interface {
	// Say prints one of kapp's own messages.
	Say(line string)
	// Note and Warn print our own remarks, which stay out of piped stdout.
	Note(text string)
	Warn(text string)
	// ServerWarning prints a warning that the API server attached to a write.
	ServerWarning(text string)
	// ShowPlan prints the diffs and the table. The masker is never nil.
	ShowPlan(p *plan.Plan, masker *diff.Masker) error
	// Confirm returns nil once the user agrees, and at once under --yes.
	Confirm(ctx context.Context) error
	Progress(event engine.Event)
	Log(event kube.LogEvent)
}

// Common holds the options of every command that changes an app.
type Common struct {
	App app.Ref
	// PreviousApp is --prev-app.
	PreviousApp string
	// Namespace is -n: the default for objects.
	Namespace string

	Filter       *prepare.Filter
	ChangeFilter *prepare.ChangeFilter

	// DiffRun shows the plan and stops.
	DiffRun bool
	// Approved is --yes.
	Approved bool
	// Unmasked is --diff-mask=false.
	Unmasked bool

	// ApplyIgnored deletes transient objects, and WaitIgnored awaits their end.
	ApplyIgnored, WaitIgnored bool
	// Wait is --wait.
	Wait bool
	// IgnoreFailingAPIServices also counts an unavailable APIService as ready.
	IgnoreFailingAPIServices bool
	Limits                   engine.Limits
}

// Options are those of a deploy.
type Options struct {
	Common
	Input source.Options

	Hooks         Hooks
	Patch         bool
	IntoNamespace string
	MapNamespaces map[string]string
	// Allowed is nil without --allow-check.
	Allowed *prepare.Allowed
	// Labels go on the record.
	Labels map[string]string

	AllowEmpty bool
	// OverrideOwnership takes objects from any app, and OverrideApps from those named.
	OverrideOwnership bool
	OverrideApps      []string
	// AllKinds is --dangerous-disable-gk-scoping.
	AllKinds bool
	// CheckExisting is --existing-non-labeled-resources-check.
	CheckExisting     bool
	LookupConcurrency int
	DefaultScoping    bool
	// AgainstLive is --diff-against-last-applied=false.
	AgainstLive    bool
	UpdateStrategy plan.Strategy
	Foreign        merge.Foreign

	Validate   Validation
	PruneFirst bool
	MaxDeletes DeleteLimit
	// WaitCustomResources awaits custom resources by kstatus.
	WaitCustomResources bool

	// Preflight is nil unless --preflight was given, and then not nil even if empty.
	Preflight []string
	// KeepChanges is --app-changes-max-to-keep.
	KeepChanges   int
	Logs, AllLogs bool
	// KeepRevisions is --revisions-max-to-keep. With zero, none is stored and none deleted.
	KeepRevisions     int
	RollbackOnFailure bool
}

// Validation says how much the server checks before the first write.
type Validation string

// The values of --validate.
const (
	ValidateWarn   Validation = "warn"
	ValidateStrict Validation = "strict"
	ValidateNone   Validation = "none"
)

// Outcome is what a command that changes an app found and did. It is filled as far as the command got.
type Outcome struct {
	// Plan is nil if the command stopped before planning, or if a delete found no app.
	Plan *plan.Plan
	// Spec is for --app-metadata-file-output. It is nil when there is nothing to write.
	Spec *record.Spec
}

// HasChanges reports whether the plan had a row.
func (o Outcome) HasChanges() bool { return o.Plan != nil && o.Plan.HasChanges() }
