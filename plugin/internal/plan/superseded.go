package plan

import "github.com/kubectlkapp/kubectl-kapp/shared/object"

// Superseded marks the versions and instances among an app's members that are not the newest of their manifest.
func Superseded(members []*object.Object) map[*object.Object]bool {
	superseded := map[*object.Object]bool{}
	for _, versions := range versionsByManifest(members) {
		for _, earlier := range versions[1:] {
			superseded[earlier.Object] = true
		}
	}
	newest := map[object.Key]*object.Object{}
	for _, o := range members {
		if !o.HasLabel(object.LabelSeries) || !o.HasOwnIdentity() {
			continue
		}
		series := o.Key().Named(o.GenerateName())
		switch other := newest[series]; {
		case other == nil:
			newest[series] = o
		case seriesIndex(o) > seriesIndex(other):
			newest[series], superseded[other] = o, true
		default:
			superseded[o] = true
		}
	}
	return superseded
}
