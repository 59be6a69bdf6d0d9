package report

import (
	"errors"
	"regexp"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/fold"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

var fieldWarning = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:unknown|duplicate) field "(.*)"$`) })

// IsFieldWarning reports whether a warning of the server names an unknown or duplicate field.
func IsFieldWarning(text string) bool { return fieldWarning().MatchString(text) }

// WriteWarning passes on the server's warning about a write, and points into the input where it names a field.
// The caller must Flush.
func (r *Reporter) WriteWarning(change *plan.Change, text string) {
	if IsFieldWarning(text) {
		r.WarnFolded(fold.Line{Text: LocateWarning(change, text).String(), Gist: text, Name: change.ShortName()})
	} else {
		r.ServerWarning(text)
	}
}

// LocateWarning gives the server's warning about a write its place in the input.
func LocateWarning(change *plan.Change, text string) check.Finding {
	manifest := change.Object()
	finding := check.Finding{Position: manifest.Source.Position, Message: text}
	if match := fieldWarning().FindStringSubmatch(text); match != nil {
		finding.Position = manifest.Locate(splitField(match[1])...)
		finding.Message += " in " + manifest.String()
	}
	return finding
}

// LocateRefusal returns the position of the first field that the server names.
func LocateRefusal(manifest *object.Object, err error) object.Position {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || status.ErrStatus.Details == nil || len(status.ErrStatus.Details.Causes) == 0 {
		return manifest.Source.Position
	}
	return manifest.Locate(splitField(status.ErrStatus.Details.Causes[0].Field)...)
}

// splitField turns the server's "spec.ports[0].port" into a path.
func splitField(field string) []string {
	return strings.FieldsFunc(field, func(r rune) bool { return r == '.' || r == '[' || r == ']' })
}
