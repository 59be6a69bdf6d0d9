package chart

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/revision"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// lookups answers templates' lookups: live for what is outside the app, and as recorded for its own objects.
// Otherwise a deploy would change what the next one renders.
type lookups struct {
	release Release
	// own is what each query gives of the app's objects.
	own map[revision.Query]objectSet
	// live is what the cluster answered. Each query is sent once.
	live map[revision.Query]liveObjects
	// asked holds the queries of the last run, in order.
	asked []revision.Query
}

type objectSet map[object.Key]*object.Object

type liveObjects struct{ own, outside objectSet }

func (s objectSet) sorted() []*object.Object {
	return slices.SortedFunc(maps.Values(s), func(a, b *object.Object) int {
		// This is the order of the server's lists.
		return strings.Compare(a.Namespace()+"/"+a.Name(), b.Namespace()+"/"+b.Name())
	})
}

func newLookups(release Release, recorded []revision.Lookup) *lookups {
	l := &lookups{release: release, own: map[revision.Query]objectSet{}, live: map[revision.Query]liveObjects{}}
	for _, lookup := range recorded {
		l.own[lookup.Query] = objectSet{}
		for _, o := range lookup.Own {
			l.own[lookup.Query][o.Key()] = o
		}
	}
	return l
}

// function returns lookup for one run of the templates.
func (l *lookups) function(ctx context.Context) func(apiVersion, kind, namespace, name string) (map[string]any, error) {
	l.asked = nil
	return func(apiVersion, kind, namespace, name string) (map[string]any, error) {
		query := revision.Query{APIVersion: apiVersion, Kind: kind, Namespace: namespace, Name: name}
		if err := l.fetch(ctx, query); err != nil {
			return nil, err
		}
		if !slices.Contains(l.asked, query) {
			l.asked = append(l.asked, query)
		}
		found := maps.Clone(l.own[query])
		maps.Copy(found, l.live[query].outside)
		// Templates may change what they get.
		items := []any{}
		for _, o := range found.sorted() {
			items = append(items, object.CopyMap(o.Content))
		}
		switch {
		case name == "":
			return map[string]any{"apiVersion": apiVersion, "kind": kind + "List", "metadata": map[string]any{"resourceVersion": ""}, "items": items}, nil
		case len(items) == 0:
			return map[string]any{}, nil
		}
		return items[0].(map[string]any), nil
	}
}

func (l *lookups) fetch(ctx context.Context, query revision.Query) error {
	if _, fetched := l.live[query]; fetched {
		return nil
	}
	objects, err := l.release.Lookup(ctx, query.APIVersion, query.Kind, query.Namespace, query.Name)
	if err != nil {
		return err
	}
	live := liveObjects{own: objectSet{}, outside: objectSet{}}
	for _, o := range objects {
		if l.release.Owns != nil && l.release.Owns(o) {
			live.own[o.Key()] = withoutBookkeeping(o)
		} else {
			live.outside[o.Key()] = o
		}
	}
	l.live[query] = live
	if l.own[query] == nil {
		l.own[query] = maps.Clone(live.own)
	}
	return nil
}

func withoutBookkeeping(live *object.Object) *object.Object {
	o := object.New(object.CopyMap(live.Content))
	object.Remove(o.Content, "metadata", "managedFields")
	o.RemoveAnnotations(object.Bookkeeping...)
	return o
}

// followEdits goes over to the live state of each object of the app whose data or replicas are neither as recorded nor
// as rendered, such as a password that was rotated by hand, or an autoscaler's count. It reports whether there was one.
func (l *lookups) followEdits(rendered []*object.Object) (edited bool) {
	manifestsOf := l.index(rendered)
	for _, query := range l.asked {
		for key, live := range l.live[query].own {
			expected := slices.Clip(manifestsOf(live))
			if recorded := l.own[query][key]; recorded != nil {
				expected = append(expected, recorded)
			}
			if len(expected) > 0 && !slices.ContainsFunc(expected, func(o *object.Object) bool { return isUnedited(live, o) }) {
				l.own[query][key], edited = live, true
			}
		}
	}
	return edited
}

func isUnedited(live, expected *object.Object) bool {
	if live.Is(object.Secret, object.ConfigMap) {
		return maps.Equal(storedData(expected), storedData(live))
	}
	wanted, isSet := expected.Int("spec", "replicas")
	replicas, _ := live.Int("spec", "replicas")
	return !isSet || replicas == wanted
}

// record returns the app's part of what the last run found. That includes the objects that the deploy is to adopt.
func (l *lookups) record(rendered []*object.Object) []revision.Lookup {
	manifestsOf := l.index(rendered)
	var recorded []revision.Lookup
	for _, query := range l.asked {
		own, outside := maps.Clone(l.own[query]), l.live[query].outside
		for key, o := range outside {
			if delete(own, key); manifestsOf(o) != nil {
				own[key] = withoutBookkeeping(o)
			}
		}
		// An entry without objects would say that this one was absent.
		if query.Name == "" || len(outside) == 0 || len(own) > 0 {
			recorded = append(recorded, revision.Lookup{Query: query, Own: own.sorted()})
		}
	}
	return recorded
}

// index returns a function that finds the manifests of a live object. It has two if one is a hook.
func (l *lookups) index(rendered []*object.Object) func(live *object.Object) []*object.Object {
	placed := func(o *object.Object) object.Key {
		key := o.Key()
		key.Namespace = cmp.Or(key.Namespace, l.release.Namespace)
		return key
	}
	manifests := map[object.Key][]*object.Object{}
	for _, o := range rendered {
		manifests[placed(o)] = append(manifests[placed(o)], o)
	}
	return func(live *object.Object) []*object.Object { return manifests[placed(live)] }
}
