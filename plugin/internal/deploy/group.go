package deploy

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/app"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/report"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/review"
)

// Group is a set of apps that are deployed from the subdirectories of one directory.
type Group struct {
	Name      string
	Directory string
	// Deploy and Delete apply to each app, whose name and input they leave open.
	Deploy, Delete Options
}

// Converge deploys each subdirectory as an app, in name order, and then, unless it is a patch, deletes
// the group's other apps. It stops at the first failure, and returns an outcome for each app that it reached.
func (g Group) Converge(ctx context.Context, c *kube.Client, ui report.UI) ([]Outcome, error) {
	members, err := g.members()
	if err != nil {
		return nil, err
	}
	recorded, err := g.recorded(ctx, c)
	if err != nil {
		return nil, err
	}
	var outcomes []Outcome
	for _, name := range slices.Sorted(maps.Keys(members)) {
		opts := g.Deploy.forGroupMember(g.Name, name, members[name])
		ui.Say(fmt.Sprintf("--- deploying app '%s' (namespace: %s) from %s", name, opts.App.Namespace, members[name]))
		outcome, err := Deploy(ctx, c, ui, opts)
		outcomes = append(outcomes, outcome)
		if err != nil {
			return outcomes, err
		}
	}
	if g.Deploy.Input.Patch {
		return outcomes, nil
	}
	dropped := slices.DeleteFunc(recorded, func(name string) bool { return members[name] != "" })
	deleted, err := deleteApps(ctx, c, ui, dropped, g.Delete.forDropped(g.Deploy, dropped))
	return append(outcomes, deleted...), err
}

// forDropped is forDelete for the apps that a deploy drops. That is pruning, so the deploy's
// guards hold, except that the dropped apps may take each other's objects along.
func (o Options) forDropped(deploy Options, dropped []string) Options {
	override := deploy.Plan.Override
	override.Apps = slices.Concat(override.Apps, dropped)
	o.Commit.Logs = deploy.Commit.Logs
	return o.forDelete(override, deploy.Review.MaxDeletes)
}

// Remove deletes every app of the group.
func (g Group) Remove(ctx context.Context, c *kube.Client, ui report.UI) ([]Outcome, error) {
	recorded, err := g.recorded(ctx, c)
	if err != nil {
		return nil, err
	}
	return deleteApps(ctx, c, ui, recorded, g.Delete.forDelete(anyApp, review.DeleteLimit{}))
}

// members maps the name of each app to its subdirectory.
func (g Group) members() (map[string]string, error) {
	entries, err := os.ReadDir(g.Directory)
	if err != nil {
		return nil, fmt.Errorf("Reading directory '%s': %w", g.Directory, err)
	}
	members := map[string]string{}
	for _, entry := range entries {
		// No app can be named after a directory such as .git.
		if strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		// A link counts as what it points to. A broken one must not pass for an app that was dropped.
		path := filepath.Join(g.Directory, entry.Name())
		info, err := os.Stat(path)
		if err != nil {
			return nil, fmt.Errorf("Reading directory '%s': %w", g.Directory, err)
		}
		if !info.IsDir() {
			continue
		}
		name := g.Name + "-" + entry.Name()
		if problems := content.IsDNS1123Subdomain(name); len(problems) > 0 {
			return nil, fmt.Errorf("%s would be app '%s', which is not a valid name: %s", path, name, problems[0])
		}
		members[name] = path
	}
	if len(members) == 0 && !g.Deploy.Input.AllowEmpty && !g.Deploy.Input.Patch {
		return nil, fmt.Errorf("directory '%s' has no subdirectory, so every app of group '%s' would be deleted; "+
			"to do that use --dangerous-allow-empty-list-of-resources", g.Directory, g.Name)
	}
	return members, nil
}

// recorded returns the names of the group's apps in the cluster, sorted.
func (g Group) recorded(ctx context.Context, c *kube.Client) ([]string, error) {
	if problems := content.IsLabelValue(g.Name); len(problems) > 0 {
		return nil, fmt.Errorf("invalid --group %q: %s", g.Name, problems[0])
	}
	apps, err := app.List(ctx, c, g.Delete.App.Namespace, app.LabelGroup+"="+g.Name)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, a := range apps {
		// kapp leaves the label on an app that it renames out of the group.
		if strings.HasPrefix(a.Name(), g.Name+"-") {
			names = append(names, a.Name())
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

func deleteApps(ctx context.Context, c *kube.Client, ui report.UI, names []string, opts Options) ([]Outcome, error) {
	var outcomes []Outcome
	for _, name := range names {
		opts.App.Name = name
		ui.Say(fmt.Sprintf("--- deleting app '%s' (namespace: %s)", name, opts.App.Namespace))
		outcome, err := deleteApp(ctx, c, ui, opts)
		outcomes = append(outcomes, outcome)
		if err != nil {
			return outcomes, err
		}
	}
	return outcomes, nil
}
