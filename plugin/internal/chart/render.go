package chart

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"sync"

	"helm.sh/helm/v4/pkg/chart/common"
	commonutil "helm.sh/helm/v4/pkg/chart/common/util"
	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/crd"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/revision"
	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// The codes of findings about a rendering.
const (
	CodeTemplate        check.Code = "template-failed"
	CodeKubeVersion     check.Code = "kube-version"
	CodeChartDeprecated check.Code = "deprecated-chart"
)

// Release is all that templates see beside the chart and its values.
type Release struct {
	Name, Namespace string
	Revision        int
	Install         bool
	// KubeVersion and APIVersions are the cluster's. Where empty, they are those of "helm template".
	KubeVersion string
	APIVersions []string
	// Offline adds APIVersions to Helm's defaults, which they otherwise replace.
	Offline bool
	// SkipCRDs leaves crds/ out, of the objects and of the API versions.
	SkipCRDs bool
	// Lookup reads one object, or lists them if name is empty. Finding none is no error. It is nil offline.
	Lookup func(ctx context.Context, apiVersion, kind, namespace, name string) ([]*object.Object, error)
	// Owns reports whether an object that Lookup found is the app's own. If it is nil, none is.
	Owns func(*object.Object) bool
	// Earlier are renderings, of which the first with the same digest and values is replayed.
	Earlier []*revision.Chart
}

// Rendering is what a chart gives.
type Rendering struct {
	// Objects are those of crds/, and then those of the templates by path, hooks included.
	Objects []*object.Object
	Chart   *revision.Chart
	// RandomKeys returns the keys of Secrets that have a random value. That may take another rendering.
	RandomKeys func(ctx context.Context) []SecretKey
}

// Render renders the chart, which it leaves as it is. The rendering is nil if any finding is an error.
func (c *Chart) Render(ctx context.Context, values Values, release Release) (*Rendering, check.Findings) {
	return supervise(ctx, func(ctx context.Context) (*Rendering, check.Findings) {
		warnings := c.checkKeys(values)
		if c.helm.Metadata.Deprecated {
			warnings = append(warnings, check.Finding{
				Code: CodeChartDeprecated, Severity: check.Warning,
				Message: fmt.Sprintf("the chart %s is deprecated", c.helm.Name()), Remedy: "look for its successor",
			})
		}
		rendering, findings := newRenderer(c, values, release).render(ctx)
		return rendering, append(warnings, findings...)
	})
}

// renderer holds the state of one Render.
type renderer struct {
	chart   *Chart
	values  Values
	release Release
	record  *revision.Chart
	// enabled is a copy of the chart, with the subcharts that the values enable.
	enabled      *chartv2.Chart
	capabilities *common.Capabilities
	calls        *recorder
	lookups      *lookups
}

func newRenderer(c *Chart, values Values, release Release) *renderer {
	record := &revision.Chart{
		Name: c.helm.Name(), Version: c.helm.Metadata.Version, AppVersion: c.helm.AppVersion(), Digest: c.digest,
		Values: throughJSON(values.merged), Release: release.Name, Revision: release.Revision, Install: release.Install,
	}
	var replayed revision.Chart
	if i := slices.IndexFunc(release.Earlier, func(p *revision.Chart) bool {
		return p != nil && p.Digest == record.Digest && reflect.DeepEqual(throughJSON(p.Values), record.Values)
	}); i >= 0 {
		replayed = *release.Earlier[i]
		record.Revision, record.Install = replayed.Revision, replayed.Install
	}
	return &renderer{
		chart: c, values: values, release: release, record: record, enabled: workingCopy(c.helm),
		calls: newRecorder(replayed.Calls), lookups: newLookups(release, replayed.Lookups),
	}
}

func (r *renderer) render(ctx context.Context) (*Rendering, check.Findings) {
	if findings := r.setCapabilities(); findings != nil {
		return nil, findings
	}
	if err := chartutil.ProcessDependencies(r.enabled, r.values.merged); err != nil {
		return nil, r.explain(err)
	}
	readCRDs := sync.OnceValues(r.readCRDs)
	go readCRDs()
	complete, err := commonutil.CoalesceValues(r.enabled, r.values.merged)
	if err != nil {
		return nil, r.explain(err)
	}
	if findings := r.checkSchemas(ctx, r.enabled, complete, nil); findings != nil {
		return nil, findings
	}

	// After an install the cluster most likely has the kinds of crds/, so the templates need not wait for them.
	if r.release.Install || r.release.Offline {
		crds, _ := readCRDs()
		r.addAPIVersions(crd.APIs(crds))
	}
	objects, findings := r.templates(ctx)
	crds, crdFindings := readCRDs()
	if r.addAPIVersions(crd.APIs(crds)) {
		objects, findings = r.templates(ctx)
	}
	for findings.Err() == nil && r.lookups.followEdits(objects) {
		objects, findings = r.templates(ctx)
	}
	if findings = slices.Concat(crdFindings, findings); findings.Err() != nil {
		return nil, findings
	}

	r.record.Calls, r.record.Lookups = r.calls.record(), r.lookups.record(objects)
	return &Rendering{
		Objects:    withCRDs(crds, objects),
		Chart:      r.record,
		RandomKeys: func(ctx context.Context) []SecretKey { return r.randomKeys(ctx, objects) },
	}, findings
}

func (r *renderer) setCapabilities() check.Findings {
	refuse := func(message, remedy string) check.Findings {
		return check.Findings{{Code: CodeKubeVersion, Severity: check.Error, Message: message, Remedy: remedy}}
	}
	r.capabilities = common.DefaultCapabilities.Copy()
	if !r.release.Offline && len(r.release.APIVersions) > 0 {
		r.capabilities.APIVersions = nil
	}
	r.addAPIVersions(r.release.APIVersions)
	if given := r.release.KubeVersion; given != "" {
		version, err := common.ParseKubeVersion(given)
		if err != nil {
			return refuse(fmt.Sprintf("%q is not a version of Kubernetes", given), "write it like 1.34.0")
		}
		r.capabilities.KubeVersion = *version
	}
	wanted, version := r.enabled.Metadata.KubeVersion, r.capabilities.KubeVersion
	if wanted == "" || chartutil.IsCompatibleRange(wanted, version.String()) {
		return nil
	}
	remedy := "use another version of the chart"
	if r.release.Offline {
		remedy = "give the cluster's version with --kube-version"
	}
	return refuse(fmt.Sprintf("the chart %s needs Kubernetes %s, not %s", r.enabled.Name(), wanted, version.Version), remedy)
}

// addAPIVersions keeps the list sorted, since a template may print it. It reports whether any was new.
func (r *renderer) addAPIVersions(versions []string) bool {
	before := r.capabilities.APIVersions
	r.capabilities.APIVersions = slices.Compact(slices.Sorted(slices.Values(slices.Concat(before, versions))))
	return len(r.capabilities.APIVersions) > len(before)
}

// workingCopy copies the parts of a chart that Helm changes as it resolves dependencies, and marks its templates.
func workingCopy(chart *chartv2.Chart) *chartv2.Chart {
	copied := *chart
	copied.Metadata = new(*chart.Metadata)
	copied.Metadata.Dependencies = slices.Clone(chart.Metadata.Dependencies)
	for i, dependency := range copied.Metadata.Dependencies {
		copied.Metadata.Dependencies[i] = new(*dependency)
	}
	copied.Templates = withMarks(chart.Templates)
	copied.SetDependencies()
	for _, subchart := range chart.Dependencies() {
		copied.AddDependency(workingCopy(subchart))
	}
	return &copied
}
