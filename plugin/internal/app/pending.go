package app

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
	"github.com/kubectlkapp/kubectl-kapp/shared/record"
)

// WithTakenNames returns the app with its record kept off the names of the input's ConfigMaps in its namespace.
func (a App) WithTakenNames(names ...string) *App {
	a.taken = slices.Concat(a.taken, names)
	return &a
}

// WithLabel returns the app, if it does not exist yet, with the label that a saved plan chose for it.
func (a App) WithLabel(label object.AppLabel) *App {
	if !a.Exists() {
		a.record = a.record.Clone()
		a.record.Spec.LabelKey, a.record.Spec.LabelValue = label.Key, label.Value
	}
	return &a
}

// RenamedFrom returns an absent app with the label and record of a previous one, which Begin then
// moves. For an app that exists, Begin only removes a previous record that an interrupted move left behind.
func (a App) RenamedFrom(previous *App) *App {
	switch {
	case previous.stored == nil || !a.Recorded():
	case a.stored == nil:
		a.leftover = previous.leftover
		return a.with(previous.stored)
	case a.stored.UID() != previous.stored.UID() && recordsSameApp(a.stored, previous.stored):
		a.leftover = previous.stored
	}
	return &a
}

// Vacates reports whether a live object is a record of this app that Begin will
// move or remove, so that the input's object of that name is free to be created.
func (a *App) Vacates(live *object.Object) bool {
	return a.moves() && live.UID() == a.stored.UID() || a.leftover != nil && live.UID() == a.leftover.UID()
}

// IsRecordOrHistory reports whether a live object is the app's record or part of its history.
func (a *App) IsRecordOrHistory(o *object.Object) bool {
	if a.stored == nil || o.Namespace() != a.Namespace() {
		return false
	}
	if !o.Is(object.ConfigMap) {
		return o.Is(object.Secret) && a.History().revisionLabel().Marks(o)
	}
	return o.UID() == a.stored.UID() || a.Vacates(o) || o.HasLabel(labelIsChange) && a.History().changeLabel().Marks(o)
}

// CheckWritable fails if Begin would refuse the app, or these labels for its record.
func (a *App) CheckWritable(labels map[string]string) error {
	if !a.Recorded() {
		return nil
	}
	if err := errors.Join(checkReadable(a), checkName(a.Name())); err != nil {
		return err
	}
	if a.recordName() == "" {
		return fmt.Errorf("%s has no name left for its record: ConfigMaps '%s' and '%s' are in the input or did not contain parseable app metadata; choose another app name",
			a, a.Name(), a.ref.suffixedName())
	}
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		if problems := append(validation.IsQualifiedName(key), validation.IsValidLabelValue(labels[key])...); len(problems) > 0 {
			return fmt.Errorf("Expected app label '%s=%s' to be valid: %s", key, labels[key], strings.Join(problems, "; "))
		}
		if value, found := cmp.Or(a.stored, &object.Object{}).Label(key); found && value != labels[key] {
			return fmt.Errorf("Expected label '%s' value to remain same: the record has '%s', not '%s'", key, value, labels[key])
		}
	}
	return nil
}

// NeedsWrite reports whether the record has to be written even if no object changes: to create it, move it, or label it.
func (a *App) NeedsWrite(labels map[string]string) bool {
	lacks := func(key string) bool { return !a.stored.HasLabel(key) }
	return a.stored == nil || a.moves() || a.leftover != nil || a.Record().Move != nil ||
		slices.ContainsFunc(slices.Collect(maps.Keys(labels)), lacks)
}

// Alters reports whether an edit would change a stored record, given that additions too large to store are left out.
func Alters(stored *record.Record, edit func(*record.Record)) bool {
	edited := stored.Clone()
	edit(edited)
	before, beforeErr := stored.Encode()
	after, afterErr := encodeToFit(edited, func(string) {})
	return beforeErr != nil || afterErr != nil || !maps.Equal(before, after)
}

func checkName(name string) error {
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return fmt.Errorf("Expected app name '%s' to be a valid ConfigMap name: at most %d lower-case letters, digits, '-' and '.', starting and ending with a letter or digit",
			name, validation.DNS1123SubdomainMaxLength)
	}
	return nil
}

// checkReadable lets an unreadable summary pass, since each deploy derives its own.
func checkReadable(a *App) error {
	addition, found := errors.AsType[*record.AdditionError](a.unreadable)
	if !found || addition.Key == record.KeySummary {
		return a.Err()
	}
	remedy := "remove that key to go on without it"
	if errors.Is(addition, record.ErrUnknownVersion) {
		remedy = "upgrade kubectl-kapp, or " + remedy
	}
	return fmt.Errorf("%s cannot be changed: in ConfigMap '%s', %w; %s", a, a.stored.Name(), addition, remedy)
}

// recordName returns the name that the record should have, or "" if none is free.
func (a *App) recordName() string {
	if a.stored != nil && a.stored.Name() == a.ref.suffixedName() {
		return a.stored.Name() // Nothing migrates back.
	}
	names := []string{a.Name(), a.ref.suffixedName()}
	if a.ref.Suffixed || a.stored != nil && strings.HasSuffix(a.stored.Name(), record.NameSuffix) {
		slices.Reverse(names)
	}
	for _, name := range names {
		if !slices.Contains(a.taken, name) {
			return name
		}
	}
	return ""
}

func (a *App) moves() bool {
	return a.stored != nil && (a.stored.Name() != a.recordName() || a.stored.Namespace() != a.Namespace())
}

// dataLimit leaves room for the spec to grow, so that what fits when a change opens still fits when it closes.
const dataLimit = corev1.MaxSecretSize - 16<<10

// encodeToFit leaves out the additions that would overflow the ConfigMap, with a note for each.
func encodeToFit(r *record.Record, note func(text string)) (map[string]string, error) {
	data, err := r.Encode()
	if err != nil {
		return nil, err
	}
	size := 0
	for _, value := range data {
		size += len(value)
	}
	leaveOut := func(key, text string) {
		size -= len(data[key])
		delete(data, key)
		note(text)
	}
	if size-len(data[record.KeySummary]) > dataLimit && len(r.Configs) > 0 {
		leaveOut(record.KeyConfig, "the Config is too large to keep in the app's record, so a delete will not follow its rules")
	}
	if size > dataLimit && r.Summary != nil {
		leaveOut(record.KeySummary, "the ordering summary is too large to keep in the app's record, so the admission webhook cannot check this app's rules against it")
	}
	return data, nil
}
