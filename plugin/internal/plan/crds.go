package plan

import (
	"fmt"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/fold"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/merge"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// CRDs is --crds. It says what becomes of a chart's crds/, which by default is created and upgraded.
type CRDs string

// The values of --crds.
const (
	UpgradeCRDs CRDs = "upgrade"
	CreateCRDs  CRDs = "create"
	SkipCRDs    CRDs = "skip"
)

// chartOf returns the chart from whose crds/ an object comes, and that chart's version.
func chartOf(o *object.Object) (name, version string) {
	mark, _ := o.Annotation(object.AnnotationChartCRD)
	if parts := strings.Split(mark, ";"); len(parts) == 3 && parts[0] == "v1" {
		return parts[1], parts[2]
	}
	return "", ""
}

// holdsCRD reports whether a manifest is from a chart's crds/, and its live object must stay as it is.
func holdsCRD(d *draft, manifest *object.Object) bool {
	live := d.current(manifest)
	if kind, _ := manifest.DefinedKind(); live == nil && manifest.HasAnnotation(object.AnnotationChartCRD) && d.Siblings.Defines(kind) {
		d.plan.Notes = append(d.plan.Notes, fold.About("Leaving ", manifest, " as it is: it belongs to another app"))
		return true
	}
	if live == nil || live.Terminating() {
		return false
	}
	liveName, liveVersion := chartOf(live)
	if liveName != "" && d.member[live] && d.ChartName != "" && !manifest.HasAnnotation(object.AnnotationChartCRD) {
		// What was in crds/ stays protected when another version of the chart has it among its templates.
		manifest.SetAnnotation(object.AnnotationChartCRD, "v1;"+d.ChartName+";"+d.ChartVersion)
		manifest.SetAnnotation(object.AnnotationDeleteStrategy, string(Orphan))
	}
	name, version := chartOf(manifest)
	if name == "" {
		return liveName != "" && d.Replay.KeepCRDs
	}
	var reason string
	arriving := d.Siblings.Arriving[live.Key()] != nil
	switch manager := merge.Manager(live); {
	case d.CRDs == CreateCRDs, d.Replay.KeepCRDs:
		return true
	case !d.member[live] && !arriving && (live.HasLabel(d.Labeller.App.Key) || live.HasLabel(object.LabelApp)):
		reason = "it belongs to another app"
	case liveName == name && isNewer(liveVersion, version):
		reason = fmt.Sprintf("the newer version %s of chart %s wrote it", liveVersion, name)
	case d.member[live], arriving, liveName == name && merge.Rival(live) == "":
		return false
	case liveName != "" && liveName != name:
		reason = "chart " + liveName + " wrote it"
	case manager == merge.Helm && isNewer(d.ImportedVersion, d.ChartVersion):
		reason = "Helm had deployed the newer version " + d.ImportedVersion + " of the chart"
	case manager == merge.Helm || manager == "":
		// Helm creates these and then forgets them.
		return false
	default:
		reason = "it is managed by " + manager
	}
	d.plan.Notes = append(d.plan.Notes, fold.About("Leaving ", live, " as it is: "+reason))
	return true
}

func isNewer(version, than string) bool {
	a, errA := semver.NewVersion(version)
	b, errB := semver.NewVersion(than)
	return errA == nil && errB == nil && a.GreaterThan(b)
}

// upsertCRD plans a manifest from a chart's crds/. A new version of the chart alone is no reason for a write.
func (u *upserter) upsertCRD(manifest *object.Object) *Change {
	live := u.current(manifest)
	if name, version := chartOf(manifest); live != nil && u.member[live] {
		if liveName, liveVersion := chartOf(live); liveName == name && liveVersion != version {
			mark, _ := live.Annotation(object.AnnotationChartCRD)
			asBefore := manifest.DeepCopy()
			asBefore.SetAnnotation(object.AnnotationChartCRD, mark)
			if change := u.upsert(asBefore, nil); change.Op == Noop {
				return change
			}
		}
	}
	return u.upsert(manifest, nil)
}
