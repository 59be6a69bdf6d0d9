package chart

import (
	"path/filepath"
	"slices"

	"helm.sh/helm/v4/pkg/chart/common"
	chartv2 "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/manifest"
	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// readCRDs returns the objects in crds/ of the chart and its enabled subcharts, marked as such.
func (r *renderer) readCRDs() ([]*object.Object, check.Findings) {
	if r.release.SkipCRDs {
		return nil, nil
	}
	// The chart as it was loaded has the subcharts' own names, in place of their aliases.
	unread := map[*common.File]*chartv2.Metadata{}
	addShippers(unread, r.chart.helm)
	var files []manifest.File
	marks := map[string]string{}
	for _, crd := range r.enabled.CRDObjects() {
		if shipper := unread[crd.File]; shipper != nil {
			delete(unread, crd.File)
			name := r.chart.displayPath(filepath.ToSlash(crd.Filename))
			files = append(files, manifest.File{Name: name, Data: crd.File.Data, Dialect: manifest.InChart})
			marks[name] = "v1;" + shipper.Name + ";" + shipper.Version
		}
	}
	objects, findings := manifest.Parse(files)
	for _, o := range objects {
		o.SetAnnotation(object.AnnotationChartCRD, marks[o.Source.File])
		o.SetAnnotation(object.AnnotationDeleteStrategy, "orphan")
	}
	return objects, findings
}

func addShippers(shippers map[*common.File]*chartv2.Metadata, chart *chartv2.Chart) {
	for _, file := range chart.Files {
		shippers[file] = chart.Metadata
	}
	for _, subchart := range chart.Dependencies() {
		addShippers(shippers, subchart)
	}
}

// withoutRepeats keeps the first of each object of crds/, unless a template gives it too.
func withoutRepeats(crds, templated []*object.Object) []*object.Object {
	seen := map[object.Key]bool{}
	for _, o := range templated {
		seen[scopedKey(o)] = true
	}
	return slices.DeleteFunc(crds, func(o *object.Object) bool {
		key := scopedKey(o)
		repeated := seen[key]
		seen[key] = true
		return repeated
	})
}

// scopedKey ignores the namespace of a CRD, since some charts give one to every object.
func scopedKey(o *object.Object) object.Key {
	key := o.Key()
	if o.Is(object.CustomResourceDefinition) {
		key.Namespace = ""
	}
	return key
}
