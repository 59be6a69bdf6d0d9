// Package app keeps an app's record on the cluster: finding it, locking it while
// a deploy or delete runs, and keeping its history. All of that takes only get,
// list, create, update and delete on ConfigMaps in one namespace.
package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/parallel"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
	"github.com/kubectlkapp/kubectl-kapp/shared/record"
)

const selectorPrefix = "label:"

// Ref names an app.
type Ref struct {
	// Name is a name, or "label:SELECTOR" for an app without a record.
	Name, Namespace string
	// Suffixed prefers the suffixed name for the record, as KAPP_FQ_CONFIGMAP_NAMES does.
	Suffixed bool
}

func (r Ref) suffixedName() string { return r.Name + record.NameSuffix }

// App is an app as it was when it was read, and never changes. It need not exist.
type App struct {
	store store
	ref   Ref
	// selector is set only for a label: app.
	selector labels.Selector

	// stored is the record's ConfigMap, or nil. For an app that succeeds another, it is the other's.
	stored *object.Object
	record *record.Record
	// unreadable is what Decode said of stored.
	unreadable error
	// leftover is the old copy of a record whose move was cut short.
	leftover *object.Object
	// movedAway is the record under this name, if it is only what a rename that was cut short left behind.
	movedAway *movedRecord
	// taken holds the record's possible names that other ConfigMaps have, in the cluster or in the input.
	taken []string
}

// Open reads an app's record. An app that does not exist is no error, and has a new label value.
func Open(ctx context.Context, c *kube.Client, ref Ref) (*App, error) {
	if text, isSelector := strings.CutPrefix(ref.Name, selectorPrefix); isSelector {
		return labelled(c, ref, text)
	}
	if ref.Name = strings.TrimSuffix(ref.Name, record.NameSuffix); ref.Name == "" {
		return nil, errors.New("Expected app name to be non-empty")
	}
	if ref.Namespace == "" {
		return nil, errors.New("Expected non-empty namespace")
	}
	return load(ctx, store{c}, ref)
}

func labelled(c *kube.Client, ref Ref, text string) (*App, error) {
	selector, err := labels.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("Parsing app name (or label selector): %w", err)
	}
	if selector.Empty() {
		return nil, errors.New("Expected a label selector after 'label:', since an empty one matches everything in the cluster")
	}
	ref.Name = selector.String()
	label, _ := exactLabel(selector)
	return &App{store: store{c}, ref: ref, selector: selector, record: &record.Record{Spec: record.Spec{LabelKey: label.Key, LabelValue: label.Value}}}, nil
}

// exactLabel returns the one label that a selector asks for. If it asks for anything else, that is the usual key without a value.
func exactLabel(selector labels.Selector) (label object.AppLabel, exact bool) {
	if requirements, _ := selector.Requirements(); len(requirements) == 1 {
		key := requirements[0].Key()
		if value, exact := selector.RequiresExactMatch(key); exact {
			return object.AppLabel{Key: key, Value: value}, true
		}
	}
	return object.AppLabel{Key: object.LabelApp}, false
}

// load reads both names that the record may have, at once.
func load(ctx context.Context, s store, ref Ref) (*App, error) {
	names := []string{ref.suffixedName(), ref.Name}
	found := make([]*object.Object, len(names))
	err := parallel.Each(names, len(names), func(i int, name string) (err error) {
		found[i], err = s.get(ctx, ref.Namespace, name)
		return err
	})
	if err != nil {
		return nil, err
	}

	a := &App{store: s, ref: ref}
	for _, cm := range found {
		switch {
		case cm == nil:
		case !isRecord(cm):
			a.taken = append(a.taken, cm.Name())
		case a.stored == nil:
			a = a.with(cm)
		case recordsSameApp(cm, a.stored):
			a.leftover = cm
		}
	}
	if err := followMove(ctx, a); err != nil {
		return nil, err
	}
	if a.stored == nil {
		a.record = &record.Record{Spec: record.Spec{
			LabelKey:   object.LabelApp,
			LabelValue: newLabelValue(),
			UsedGKs:    &[]schema.GroupKind{},
		}}
	}
	return a, a.Err()
}

// lastLabelValue keeps apps that are opened at the same moment apart, where the clock is coarse.
var lastLabelValue atomic.Int64

func newLabelValue() string {
	for {
		last := lastLabelValue.Load()
		if next := max(time.Now().UnixNano(), last+1); lastLabelValue.CompareAndSwap(last, next) {
			return strconv.FormatInt(next, 10)
		}
	}
}

// with returns the app as it is with a given record.
func (a App) with(cm *object.Object) *App {
	decoded, err := record.Decode(dataOf(cm))
	a.stored, a.record, a.unreadable = cm, cmp.Or(decoded, &record.Record{}), err
	return &a
}

// Err is set for an app whose record cannot be read.
func (a *App) Err() error {
	if _, bad := errors.AsType[*record.SpecError](a.unreadable); bad {
		return fmt.Errorf("%s backed by ConfigMap '%s' did not contain parseable app metadata: %w; restore that ConfigMap, or delete it to forget the app",
			a, a.stored.Name(), a.unreadable)
	}
	return nil
}

// Through returns the app with another view of its client, for what is read later.
func (a App) Through(c *kube.Client) *App {
	a.store = store{c}
	return &a
}

// Exists reports whether there is a record. A label: app always exists.
func (a *App) Exists() bool { return a.stored != nil || !a.Recorded() }

// Recorded is false for a label: app, which has no record, lock or history.
func (a *App) Recorded() bool { return a.selector == nil }

// Name returns the app's name, or a label: app's selector.
func (a *App) Name() string { return a.ref.Name }

// Namespace returns the namespace of the record.
func (a *App) Namespace() string { return a.ref.Namespace }

// String describes the app in kapp's words.
func (a *App) String() string {
	if !a.Recorded() {
		return fmt.Sprintf("Labeled app '%s'", a.Name())
	}
	return fmt.Sprintf("App '%s' (namespace: %s)", a.Name(), a.Namespace())
}

// Selector returns the label selector for the app's objects. It is never empty.
func (a *App) Selector() string {
	if !a.Recorded() {
		return a.selector.String()
	}
	if a.Err() != nil {
		return object.LabelApp + ",!" + object.LabelApp // Matches nothing.
	}
	return a.Label().String()
}

// Label returns the label that a deploy gives the app's objects.
func (a *App) Label() object.AppLabel { return a.record.Spec.Label() }

// CheckLabel fails for a label: app whose selector cannot be put on objects. Such an app can only be read and deleted.
func (a *App) CheckLabel() error {
	if a.Recorded() {
		return nil
	}
	if _, exact := exactLabel(a.selector); !exact {
		return fmt.Errorf("Expected label selector '%s' to be exactly one key=value, which a deploy can put on objects", a.selector)
	}
	return nil
}

// Record returns the record, which must not be modified. It is never nil.
func (a *App) Record() *record.Record { return a.record }

// ConfigMap returns the object that holds the record, which must not be modified, or nil if there is none.
func (a *App) ConfigMap() *object.Object { return a.stored }

// NotFound returns the error for an app that does not exist, naming the namespaces that have one of that name.
func (a *App) NotFound(ctx context.Context) error {
	message := a.String() + " does not exist"
	// Any failure costs only the hint.
	listing, err := a.store.client.List(ctx, kube.ConfigMaps, kube.Query{Labels: object.LabelIsApp, MetadataOnly: true})
	if err != nil {
		return errors.New(message)
	}
	var namespaces []string
	for _, cm := range listing.Objects {
		if appName(cm) == a.Name() && cm.Namespace() != a.Namespace() {
			namespaces = append(namespaces, cm.Namespace())
		}
	}
	if len(namespaces) > 0 {
		slices.Sort(namespaces)
		message += fmt.Sprintf(" (hint: found app '%s' in other namespaces: %s)", a.Name(), strings.Join(slices.Compact(namespaces), ", "))
	}
	return errors.New(message)
}
