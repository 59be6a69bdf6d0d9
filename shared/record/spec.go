package record

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// ClusterScope stands for cluster-scoped objects in Change.Namespaces.
const ClusterScope = "(cluster)"

// Spec is the part of a record that kapp reads too.
type Spec struct {
	LabelKey       string                `json:"labelKey"`
	LabelValue     string                `json:"labelValue"`
	LastChangeName string                `json:"lastChangeName,omitempty"`
	LastChange     Change                `json:"lastChange"`
	UsedGVs        []schema.GroupVersion `json:"usedGVs,omitempty"`
	// UsedGKs is nil when the app's kinds are unknown, so that every kind must be listed.
	UsedGKs *[]schema.GroupKind `json:"usedGKs,omitempty"`
}

// Label returns the label that the app's objects carry.
func (s Spec) Label() object.AppLabel { return object.AppLabel{Key: s.LabelKey, Value: s.LabelValue} }

// MarshalJSON writes kapp's form: UTC times, and lists that are sorted and unique.
func (s Spec) MarshalJSON() ([]byte, error) {
	s.UsedGVs = sortedSet(s.UsedGVs, func(gv schema.GroupVersion) (string, string) { return gv.Group, gv.Version })
	if s.UsedGKs != nil {
		s.UsedGKs = new(sortedSet(*s.UsedGKs, func(gk schema.GroupKind) (string, string) { return gk.Group, gk.Kind }))
	}
	type fields Spec
	return json.Marshal(fields(s))
}

// sortedSet orders items by their two parts joined, as kapp does. The result is never nil.
func sortedSet[T comparable](items []T, parts func(T) (string, string)) []T {
	sorted := append([]T{}, items...)
	slices.SortFunc(sorted, func(a, b T) int {
		groupA, restA := parts(a)
		groupB, restB := parts(b)
		return cmp.Or(strings.Compare(groupA+restA, groupB+restB), strings.Compare(groupA, groupB))
	})
	return slices.Compact(sorted)
}

func decodeSpec(text string) (Spec, error) {
	var spec Spec
	if text == "" {
		return spec, errors.New("it is missing")
	}
	if err := json.Unmarshal([]byte(text), &spec); err != nil {
		return spec, err
	}
	if spec.LabelKey == "" || spec.LabelValue == "" {
		return spec, errors.New("it names no label")
	}
	// The label becomes a selector, and a selector decides what is deleted.
	if len(validation.IsQualifiedName(spec.LabelKey))+len(validation.IsValidLabelValue(spec.LabelValue)) > 0 {
		return spec, fmt.Errorf("%q is not a valid label", spec.Label())
	}
	// A time's zone can put it outside the years that JSON can hold in UTC.
	_, err := json.Marshal(spec.LastChange)
	return spec, err
}

// Change is one deploy or delete: a record's lastChange, and the content of an app change.
type Change struct {
	StartedAt  time.Time `json:"startedAt"`
	FinishedAt time.Time `json:"finishedAt"`
	// Successful is nil until the change has finished.
	Successful  *bool    `json:"successful,omitempty"`
	Description string   `json:"description,omitempty"`
	Namespaces  []string `json:"namespaces,omitempty"`
}

// IsOpen reports whether the change has started and not finished.
func (c Change) IsOpen() bool { return !c.StartedAt.IsZero() && c.Successful == nil }

// MarshalJSON writes kapp's form: UTC times, and namespaces that are sorted and unique.
func (c Change) MarshalJSON() ([]byte, error) {
	c.StartedAt, c.FinishedAt = c.StartedAt.UTC(), c.FinishedAt.UTC()
	c.Namespaces = slices.Compact(slices.Sorted(slices.Values(c.Namespaces)))
	type fields Change
	return json.Marshal(fields(c))
}

// DecodeChange reads the data of an app change's ConfigMap. Its error is a *SpecError.
func DecodeChange(data map[string]string) (Change, error) {
	var change Change
	if err := json.Unmarshal([]byte(data[KeySpec]), &change); err != nil {
		return Change{}, &SpecError{Err: err}
	}
	return change, nil
}

// Unsuccessful reports whether the change failed, or has yet to end.
func (c Change) Unsuccessful() bool { return c.IsOpen() || c.Successful != nil && !*c.Successful }
