package chart

import (
	"path/filepath"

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
	unread := map[*common.File]string{}
	addCRDMarks(unread, r.chart.helm, r.chart.helm.Metadata.Version)
	var files []manifest.File
	marks := map[string]string{}
	for _, crd := range r.enabled.CRDObjects() {
		if mark := unread[crd.File]; mark != "" {
			delete(unread, crd.File)
			name := r.chart.displayPath(filepath.ToSlash(crd.Filename))
			files, marks[name] = append(files, manifest.File{Name: name, Data: crd.File.Data, Dialect: manifest.InChart}), mark
		}
	}
	objects, findings := manifest.Parse(files)
	for _, o := range objects {
		markCRD(o, marks[o.Source.File])
	}
	return objects, findings
}

// addCRDMarks gives each file the value of object.AnnotationChartCRD that names its chart.
func addCRDMarks(marks map[*common.File]string, chart *chartv2.Chart, version string) {
	// A subchart that only holds its parent's CRDs often stays at 0.0.0, which cannot tell older from newer.
	if chart.Metadata.Version != "0.0.0" {
		version = chart.Metadata.Version
	}
	for _, file := range chart.Files {
		marks[file] = "v1;" + chart.Name() + ";" + version
	}
	for _, subchart := range chart.Dependencies() {
		addCRDMarks(marks, subchart, version)
	}
}

func markCRD(o *object.Object, mark string) {
	o.SetAnnotation(object.AnnotationChartCRD, mark)
	o.SetAnnotation(object.AnnotationDeleteStrategy, "orphan")
}

// withCRDs puts the first of each object of crds/ before those of the templates. A template's copy
// takes its place, unless that is a hook, as in charts that also serve Helm 2 or that upgrade crds/ by themselves.
func withCRDs(crds, templated []*object.Object) []*object.Object {
	var objects []*object.Object
	index := map[object.Key]int{}
	for _, o := range crds {
		if _, repeated := index[scopedKey(o)]; !repeated {
			index[scopedKey(o)], objects = len(objects), append(objects, o)
		}
	}
	for _, o := range templated {
		if i, inCRDs := index[scopedKey(o)]; !inCRDs {
			objects = append(objects, o)
		} else if !o.HasAnnotation("helm.sh/hook") {
			markCRD(o, objects[i].Annotations()[object.AnnotationChartCRD])
			objects[i] = o
		}
	}
	return objects
}

// scopedKey ignores the namespace of a CRD, since some charts give one to every object.
func scopedKey(o *object.Object) object.Key {
	key := o.Key()
	if o.Is(object.CustomResourceDefinition) {
		key.Namespace = ""
	}
	return key
}
