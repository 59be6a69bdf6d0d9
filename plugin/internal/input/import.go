package input

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/app"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/helm"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/manifest"
)

// ErrImported means that an import has nothing left to do.
var ErrImported = errors.New("it has been imported already")

// HelmRelease reads the newest deployed revision of a Helm release, for an import.
func (r Reader) HelmRelease(ctx context.Context, a *app.App, name string) (*Desired, error) {
	described := fmt.Sprintf("Helm release '%s' (namespace: %s)", name, r.Options.Namespace)
	records, err := helm.Find(ctx, r.Client, types.NamespacedName{Namespace: r.Options.Namespace, Name: name})
	switch {
	case err != nil:
		return nil, fmt.Errorf("Looking for %s: %w", described, err)
	case records.Retired() && a.History().Releases().Chart.Release != name:
		return nil, fmt.Errorf("%s was imported already, and %s does not have it; see list for the app that does", described, a)
	case !records.Live() && !records.Retired():
		return nil, fmt.Errorf("%s does not exist; name another with --release, or its namespace with -n", described)
	case !records.Live() && !a.History().Installing():
		return nil, fmt.Errorf("%s: %w", described, ErrImported)
	}
	if has := a.History().Releases().Chart.Release; has != "" && has != name {
		return nil, fmt.Errorf("%s cannot be imported: %s has the release '%s' already; choose another app with -a", described, a, has)
	}
	release, err := records.Read(ctx, r.Client)
	if err != nil {
		return nil, fmt.Errorf("%s cannot be imported: %w", described, err)
	}
	d := Desired{Chart: release.Chart, Origin: Origin{Action: "import", Release: release}, paths: []string{described}}
	if failed := release.Failed; failed != nil {
		// What cannot be parsed was never written.
		d.Replay.Attempted, _ = manifest.Parse(failed.Files)
		r.Out.Warn(fmt.Sprintf("Revision %d of the release failed, so revision %d is imported; objects that only the later one has stay outside the app", failed.Number, release.Number))
	}
	// An app that has objects already keeps them.
	r.Options.Patch = !a.History().Installing()
	documents, findings := manifest.Parse(release.Files)
	return r.documents(ctx, d, documents, findings)
}
