// Package helm reads the releases that Helm 3 and 4 keep in a cluster, and retires them.
package helm

import (
	"cmp"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/manifest"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/revision"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Helm finds its records by their owner. A retired record has another.
const (
	labelOwner   = "owner"
	ownerHelm    = "helm"
	ownerRetired = "kubectl-kapp"
)

// Records are the Secrets of one release, newest first. They hold metadata only.
type Records []*object.Object

// Find returns the records of a release, also those that an import has retired.
func Find(ctx context.Context, client *kube.Client, release types.NamespacedName) (Records, error) {
	if len(validation.IsValidLabelValue(release.Name)) > 0 || release.Namespace == "" {
		return nil, nil
	}
	listing, err := client.List(ctx, kube.Secrets, kube.Query{
		Namespace: release.Namespace, MetadataOnly: true,
		Labels: fmt.Sprintf("%s in (%s,%s),name=%s", labelOwner, ownerHelm, ownerRetired, release.Name),
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(listing.Objects, func(a, b *object.Object) int { return number(b) - number(a) })
	return listing.Objects, listing.Refusal
}

func number(record *object.Object) int {
	n, _ := strconv.Atoi(record.Labels()["version"])
	return n
}

func status(record *object.Object) string { return record.Labels()["status"] }

// active returns the records that Helm sees.
func (rs Records) active() Records {
	return slices.DeleteFunc(slices.Clone(rs), func(record *object.Object) bool { return record.Labels()[labelOwner] != ownerHelm })
}

// Live reports whether Helm takes the release for installed.
func (rs Records) Live() bool {
	active := rs.active()
	return len(active) > 0 && status(active[0]) != "uninstalled"
}

// Retired reports whether an import has taken the release from Helm.
func (rs Records) Retired() bool { return len(rs) > 0 && len(rs.active()) == 0 }

// Release is the newest deployed revision of a release.
type Release struct {
	Number int
	// Files hold its objects and its hooks.
	Files []manifest.File
	Chart *revision.Chart
	// Failed is the newest revision, if that came after this one and failed. It may have written some objects.
	Failed  *Release
	records Records
}

// Read returns the newest deployed revision. It refuses a release that Helm is working on, or has given up.
func (rs Records) Read(ctx context.Context, client *kube.Client) (*Release, error) {
	if rs.Live() {
		rs = rs.active()
	}
	newest := status(rs[0])
	if strings.HasPrefix(newest, "pending") || newest == "uninstalling" {
		return nil, fmt.Errorf("its revision %d is %s; let Helm finish, or if it was cut short, run helm rollback", number(rs[0]), newest)
	}
	i := slices.IndexFunc(rs, func(record *object.Object) bool { return status(record) == "deployed" })
	if i < 0 {
		return nil, fmt.Errorf("none of its revisions is deployed (the newest is %s); deploy it with Helm first, or uninstall it", newest)
	}
	release, err := read(ctx, client, rs[i])
	if err == nil && i > 0 {
		release.Failed, err = read(ctx, client, rs[0])
	}
	if err != nil {
		return nil, err
	}
	// The deployed one goes last, so that an import that is cut short still finds it.
	release.records = append(slices.Delete(slices.Clone(rs), i, i+1), rs[i])
	return release, nil
}

func read(ctx context.Context, client *kube.Client, record *object.Object) (*Release, error) {
	secret, err := client.Get(ctx, kube.Secrets, record.Namespace(), record.Name())
	if err != nil {
		return nil, err
	}
	release, err := decode(cmp.Or(secret, record))
	if err != nil {
		return nil, fmt.Errorf("its Secret '%s' is damaged: %w", record.Name(), err)
	}
	return release, nil
}

// stored is the part of Helm's JSON that an import needs.
type stored struct {
	Name     string
	Version  int
	Manifest string
	Hooks    []struct{ Path, Manifest string }
	Info     struct{ Notes string }
	Config   map[string]any
	Chart    struct {
		Metadata struct{ Name, Version, AppVersion string }
	}
}

func decode(secret *object.Object) (*Release, error) {
	// Helm's own base64 is inside the Secret's.
	text := base64.NewDecoder(base64.StdEncoding, base64.NewDecoder(base64.StdEncoding, strings.NewReader(secret.Text("data", "release"))))
	unpacked, err := gzip.NewReader(text)
	if err != nil {
		return nil, err
	}
	// Only reading to the end checks gzip's checksum.
	data, err := io.ReadAll(io.LimitReader(unpacked, manifest.MaxInput))
	var s stored
	if err := cmp.Or(err, json.Unmarshal(data, &s)); err != nil {
		return nil, err
	}
	if s.Name == "" {
		return nil, errors.New("it names no release")
	}
	name, chart := "Helm release "+s.Name, s.Chart.Metadata
	release := &Release{
		Number: s.Version, Files: []manifest.File{{Name: name, Data: []byte(s.Manifest), Dialect: manifest.InChart}},
		Chart: &revision.Chart{
			Name: chart.Name, Version: chart.Version, AppVersion: chart.AppVersion,
			Values: s.Config, Notes: s.Info.Notes, Release: s.Name, Revision: s.Version,
		},
	}
	for _, hook := range s.Hooks {
		release.Files = append(release.Files, manifest.File{Name: hook.Path, Data: []byte(hook.Manifest), Dialect: manifest.InChart})
	}
	return release, nil
}

// Retire hides the release from Helm, and deletes nothing. It fails if Helm has worked on the release since it was read.
func (r *Release) Retire(ctx context.Context, client *kube.Client, w kube.WriteOptions) error {
	for _, record := range r.records.active() {
		metadata := map[string]any{"labels": map[string]any{labelOwner: ownerRetired}, "resourceVersion": record.ResourceVersion()}
		if _, err := client.Patch(ctx, kube.Secrets, record.Namespace(), record.Name(), map[string]any{"metadata": metadata}, w); err != nil {
			return fmt.Errorf("Retiring Helm's record of the release: %w; run import again", err)
		}
	}
	return nil
}
