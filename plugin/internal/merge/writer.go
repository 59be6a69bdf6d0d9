package merge

import (
	"time"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/diff"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Writers tells who wrote the fields of a live object.
type Writers struct {
	root    owners
	content map[string]any
}

// WritersOf reads a live object's managedFields.
func WritersOf(live *object.Object) Writers { return Writers{readHistory(live).root, live.Content} }

// At returns the manager of a field, others before us, and the time of its last
// write. There is none for an absent field: the server does not record removals.
func (w Writers) At(path diff.Path) (manager string, when time.Time) {
	if value, _ := path.Find(w.content); value == nil {
		return "", time.Time{}
	}
	writers := w.root.at(path, w.content)
	by, found := writers.within(manual, controller, applier, creator)
	if !found {
		by, _ = writers.within(us)
	}
	return by.name, by.when()
}

// Kept returns the fields of a live object that other writers have set, beside the manifest or against it.
func (w Writers) Kept(manifest *object.Object) []diff.Path {
	var paths []diff.Path
	for _, f := range diff.Fields(object.New(mergeable(asStored(manifest).Content)), object.New(mergeable(visible(object.New(w.content)).Content))) {
		if f.Kind != diff.Removed && w.root.at(f.Steps, w.content).touchedBy(manual, controller) {
			paths = append(paths, f.Steps)
		}
	}
	return paths
}
