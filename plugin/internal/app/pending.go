package app

import (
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

// Avoid keeps the record off the names of the input's ConfigMaps in its namespace.
func (a *App) Avoid(names ...string) { a.avoided = append(a.avoided, names...) }

// Succeed makes an absent app take over the label and record of a previous one,
// which Begin then moves. For an app that exists, it only has Begin remove a
// previous record that an interrupted move left behind.
func (a *App) Succeed(previous *App) {
	switch {
	case previous.stored == nil || !a.Recorded():
	case a.stored == nil:
		a.adopt(previous.stored)
		a.leftover = previous.leftover
	case a.stored.UID() != previous.stored.UID() && recordsSameApp(a.stored, previous.stored):
		a.leftover = previous.stored
	}
}

// Vacates reports whether a live object is a record of this app that Begin will
// move or remove, so that the input's object of that name is free to be created.
func (a *App) Vacates(live *object.Object) bool {
	return a.moves() && live.UID() == a.stored.UID() || a.leftover != nil && live.UID() == a.leftover.UID()
}

// Keeps reports whether a live object is the app's record or part of its history.
func (a *App) Keeps(o *object.Object) bool {
	if a.stored == nil || o.Namespace() != a.Namespace() {
		return false
	}
	if !o.Is(object.ConfigMap) {
		return o.Is(object.Secret) && a.revisionLabel().Marks(o)
	}
	return o.UID() == a.stored.UID() || a.Vacates(o) || o.HasLabel(labelIsChange) && a.historyLabel().Marks(o)
}

// Pending reports whether Begin has work to do even if no object changes: a move
// of the record, or new labels for it. It fails if Begin would refuse the app.
func (a *App) Pending(labels map[string]string) (bool, error) {
	if !a.Recorded() {
		return false, nil
	}
	if err := errors.Join(a.checkReadable(), checkName(a.Name())); err != nil {
		return false, err
	}
	if a.recordName() == "" {
		return false, fmt.Errorf("%s has no name left for its record: ConfigMaps '%s' and '%s' are in the input or did not contain parseable app metadata; choose another app name",
			a, a.Name(), a.suffixedName())
	}
	pending := a.moves() || a.leftover != nil || a.Record().Move != nil
	existing := a.Labels()
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		if problems := append(validation.IsQualifiedName(key), validation.IsValidLabelValue(labels[key])...); len(problems) > 0 {
			return false, fmt.Errorf("Expected app label '%s=%s' to be valid: %s", key, labels[key], strings.Join(problems, "; "))
		}
		value, found := existing[key]
		if found && value != labels[key] {
			return false, fmt.Errorf("Expected label '%s' value to remain same: the record has '%s', not '%s'", key, value, labels[key])
		}
		pending = pending || !found
	}
	return pending, nil
}

// Alters reports whether an edit would change what is stored, given that additions too large to store are left out.
func (a *App) Alters(edit func(*record.Record)) bool {
	if !a.Recorded() {
		return false
	}
	edited := a.Record().Clone()
	edit(edited)
	before, beforeErr := a.Record().Encode()
	after, _, afterErr := encodeToFit(edited)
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
func (a *App) checkReadable() error {
	addition, found := errors.AsType[*record.AdditionError](a.unreadable)
	if !found || addition.Key == record.KeySummary {
		return a.specError()
	}
	remedy := "remove that key to go on without it"
	if errors.Is(addition, record.ErrUnknownVersion) {
		remedy = "upgrade kubectl-kapp, or " + remedy
	}
	return fmt.Errorf("%s cannot be changed: in ConfigMap '%s', %w; %s", a, a.stored.Name(), addition, remedy)
}

// recordName returns the name that the record should have, or "" if none is free.
func (a *App) recordName() string {
	if a.stored != nil && a.stored.Name() == a.suffixedName() {
		return a.stored.Name() // Nothing migrates back.
	}
	names := []string{a.Name(), a.suffixedName()}
	if a.ref.Suffixed || a.stored != nil && strings.HasSuffix(a.stored.Name(), record.NameSuffix) {
		slices.Reverse(names)
	}
	for _, name := range names {
		if !slices.Contains(a.taken, name) && !slices.Contains(a.avoided, name) {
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

// encodeToFit leaves out the additions that would overflow the ConfigMap, and returns a note for each.
func encodeToFit(r *record.Record) (data map[string]string, notes []string, err error) {
	if data, err = r.Encode(); err != nil {
		return nil, nil, err
	}
	size := 0
	for _, value := range data {
		size += len(value)
	}
	leaveOut := func(key, note string) {
		size -= len(data[key])
		delete(data, key)
		notes = append(notes, note)
	}
	if size-len(data[record.KeySummary]) > dataLimit && len(r.Configs) > 0 {
		leaveOut(record.KeyConfig, "the Config is too large to keep in the app's record, so a delete will not follow its rules")
	}
	if size > dataLimit && r.Summary != nil {
		leaveOut(record.KeySummary, "the ordering summary is too large to keep in the app's record, so the admission webhook cannot check this app's rules against it")
	}
	return data, notes, nil
}
