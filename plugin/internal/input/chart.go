package input

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/app"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/chart"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/helm"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/manifest"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/rejection"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/revision"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/source"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Chart fetches a chart, and reads its values and any files beside it. Its parser renders it for the app and the cluster as they then are.
func (r Reader) Chart(ctx context.Context, opts chart.Options, files source.Options) (Parser, error) {
	var cluster chart.Release
	ask := func(ctx context.Context) (err error) {
		cluster.KubeVersion, cluster.APIVersions, err = r.Client.Capabilities(ctx)
		return err
	}
	var asking errgroup.Group
	asking.Go(func() error { return ask(ctx) })
	loaded, values, findings := chart.Open(ctx, opts)
	beside, unread := source.Load(ctx, files)
	if err := cmp.Or(ctx.Err(), r.Out.Findings(append(findings, unread...)), asking.Wait()); err != nil {
		return nil, err
	}
	// A later rendering repeats the random values of the one that the user has seen.
	var shown *revision.Chart
	nonce := newNonce()
	return func(ctx context.Context, a *app.App, apis []string) (*Parsed, error) {
		if shown != nil {
			if err := ask(ctx); err != nil {
				return nil, err
			}
		}
		release, newest, err := r.releaseOf(ctx, a, cluster)
		if err != nil {
			return nil, err
		}
		release.APIVersions, release.Earlier = slices.Concat(release.APIVersions, apis), append(release.Earlier, shown)
		rendering, findings := loaded.Render(ctx, values, release)
		if rendering == nil {
			return nil, cmp.Or(ctx.Err(), r.Out.Findings(findings))
		}
		shown = rendering.Chart
		previous, reader := cmp.Or(newest, &revision.Content{}).Chart, r
		// A chart that its values turn off is no mistake, unless that would delete something.
		reader.Options.AllowEmpty = r.Options.AllowEmpty || !a.Exists() || previous != nil && len(newest.Items) == 0
		if previous != nil && len(previous.Values) > 0 && len(rendering.Chart.Values) == 0 {
			r.Out.Warn("The last deploy had values, and this one has none, so the chart's defaults replace them; values are never carried over")
		}
		documents, problems := manifest.Parse(beside)
		return &Parsed{Documents: append(rendering.Objects, documents...), reader: reader, findings: append(findings, problems...), desired: Desired{
			Chart: rendering.Chart, RandomKeys: rendering.RandomKeys, ChartIsStored: rendering.Chart.SameInput(previous),
			Nonce: nonce, paths: []string{"chart " + rendering.Chart.Name},
		}}, nil
	}, nil
}

// releaseOf adds to the cluster's capabilities what templates see of an app. It also returns the newest revision, or nil.
func (r Reader) releaseOf(ctx context.Context, a *app.App, release chart.Release) (chart.Release, *revision.Content, error) {
	if !a.Recorded() {
		return release, nil, fmt.Errorf("%s has no name to give a chart's release; use -a with a name", a)
	}
	history := a.History()
	release.Name, release.Namespace = cmp.Or(history.Releases().Chart.Release, a.Name()), cmp.Or(r.Options.IntoNamespace, r.Options.Namespace)
	release.Install, release.SkipCRDs, release.Lookup, release.Owns = history.Installing(), r.Options.SkipCRDs, r.lookup, a.Label().Marks
	if release.Name != a.Name() {
		r.Out.Note(fmt.Sprintf("The chart's release keeps its name, '%s'", release.Name))
	}
	var checking errgroup.Group
	checking.Go(func() error { return r.refuseHelmRelease(ctx, a, release.Name, release.Namespace) })
	newest, next, err := history.Newest(ctx)
	// Going back to what ran before a failure needs its passwords.
	good, goodErr := history.BeforeFailure(ctx)
	if err := checking.Wait(); err != nil {
		return release, nil, err
	}
	switch err := cmp.Or(err, goodErr); {
	case ctx.Err() != nil, rejection.IsTransient(err):
		return release, nil, cmp.Or(ctx.Err(), err)
	case err != nil:
		r.Out.Warn(fmt.Sprintf("The chart's random values may be made anew, since the last ones cannot be read: %v", err))
	}
	release.Revision = next
	for _, content := range []*revision.Content{newest, good} {
		if content != nil && !r.Options.FreshRender {
			release.Earlier = append(release.Earlier, content.Chart)
		}
	}
	return release, newest, nil
}

// refuseHelmRelease keeps two tools from managing one release. Whoever may not list Secrets cannot have used Helm there either.
func (r Reader) refuseHelmRelease(ctx context.Context, a *app.App, name, namespace string) error {
	records, err := helm.Find(ctx, r.Client, types.NamespacedName{Namespace: namespace, Name: name})
	if records.Live() {
		return fmt.Errorf("Helm has a release '%s' in namespace '%s', and nothing was changed; take it over first, with: import -a %s -n %[2]s --release %[1]s",
			name, namespace, a.Name())
	}
	if apierrors.IsForbidden(err) {
		return nil
	}
	return err
}

// lookup serves the template function of that name.
func (r Reader) lookup(ctx context.Context, apiVersion, kind, namespace, name string) (found []*object.Object, _ error) {
	resource, err := r.Client.Resource(ctx, schema.FromAPIVersionAndKind(apiVersion, kind))
	if errors.Is(err, kube.ErrUnknownKind) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if name != "" && namespace == "" && resource.Namespaced {
		return nil, nil
	}
	if name == "" {
		listing, err := r.Client.List(ctx, resource, kube.Query{Namespace: namespace})
		if err != nil {
			return nil, err
		}
		found, err = listing.Objects, listing.Refusal
		r.Out.Masker.Learn(found...)
		return found, err
	}
	o, err := r.Client.Get(ctx, resource, namespace, name)
	if o == nil {
		return nil, err
	}
	r.Out.Masker.Learn(o)
	return []*object.Object{o}, nil
}
