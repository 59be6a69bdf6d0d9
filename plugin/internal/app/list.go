package app

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
	"github.com/kubectlkapp/kubectl-kapp/shared/record"
)

// List returns the apps of a namespace, or of all if it is empty, whose records
// match a label selector. They are sorted by namespace and name. One whose
// record cannot be read is included, and selects no object.
func List(ctx context.Context, c *kube.Client, namespace, selector string) ([]*App, error) {
	return list(ctx, c, kube.Query{Namespace: namespace}, selector)
}

// ListVisible is List for all namespaces, or for those that the user may read if they include the ones given.
func ListVisible(ctx context.Context, c *kube.Client, namespaces []string, selector string) ([]*App, error) {
	return list(ctx, c, kube.Query{Fallback: namespaces}, selector)
}

func list(ctx context.Context, c *kube.Client, query kube.Query, selector string) ([]*App, error) {
	if query.Labels = object.LabelIsApp; selector != "" {
		query.Labels += "," + selector
	}
	records, err := store{c}.list(ctx, kube.ConfigMaps, query)
	if err != nil {
		return nil, err
	}
	// Of two records for one name the suffixed one comes first, and counts.
	slices.SortFunc(records, func(a, b *object.Object) int {
		return cmp.Or(strings.Compare(a.Namespace(), b.Namespace()), strings.Compare(appName(a), appName(b)), len(b.Name())-len(a.Name()))
	})
	var apps []*App
	for _, cm := range records {
		if ref := refOf(locationOf(cm)); len(apps) == 0 || apps[len(apps)-1].ref != ref {
			apps = append(apps, App{store: store{c}, ref: ref}.with(cm))
		}
	}
	// Of the two records of a rename that is under way, the new one counts.
	arrived := map[record.Location]bool{}
	for _, a := range apps {
		if move := a.Record().Move; move != nil && move.To == locationOf(a.stored) {
			arrived[move.From] = true
		}
	}
	return slices.DeleteFunc(apps, func(a *App) bool { return a.Record().Move != nil && arrived[locationOf(a.stored)] }), nil
}

// Owner returns the app of a namespace whose objects carry a label, or nil.
func Owner(ctx context.Context, c *kube.Client, namespace string, label object.AppLabel) (*App, error) {
	apps, err := List(ctx, c, namespace, "")
	for _, a := range apps {
		if a.Label() == label {
			return a, nil
		}
	}
	return nil, err
}

// SharingLists returns a view of a client that lists each kind once for all the apps, until stop is called.
func SharingLists(c *kube.Client, apps []*App) (view *kube.Client, stop func()) {
	var sharing kube.Sharing
	for _, a := range apps {
		sharing.Values = append(sharing.Values, a.Label().Value)
		sharing.Namespaces = append(append(sharing.Namespaces, a.Namespace()), a.record.Spec.LastChange.Namespaces...)
		sharing.Everywhere = sharing.Everywhere || a.Namespace() != apps[0].Namespace()
	}
	return c.SharingLists(sharing)
}
