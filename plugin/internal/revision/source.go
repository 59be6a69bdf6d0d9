package revision

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// SameSource reports whether two contents come from the same files, chart and values, on whichever clusters.
func (c *Content) SameSource(other *Content) bool {
	a, b := cmp.Or(c.Chart, &Chart{}), cmp.Or(other.Chart, &Chart{})
	sameChart := a.Name == b.Name && a.Version == b.Version && a.Digest == b.Digest && object.Equal(a.Values, b.Values)
	return sameChart && c.filesDigest() == other.filesDigest()
}

// filesDigest leaves out what differs between clusters: all that a chart has rendered, and the default namespace.
func (c *Content) filesDigest() string {
	rendered := func(item Item) bool {
		folders := strings.Split(filepath.ToSlash(item.Source.File), "/")
		return c.Chart != nil && (slices.Contains(folders, "templates") || slices.Contains(folders, "crds"))
	}
	files := *c
	files.Items = slices.DeleteFunc(slices.Clone(c.Items), rendered)
	files.Hooks = slices.DeleteFunc(slices.Clone(c.Hooks), rendered)
	return files.Digest(func(manifest *object.Object) *object.Object {
		unplaced := manifest.CopyMetadata()
		unplaced.SetNamespace("")
		return unplaced
	})
}
