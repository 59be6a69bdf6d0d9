package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/inspect"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/lint"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/view/diagram"
	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/graph"
)

// orderFlags name the manifests or the app whose order is asked about.
type orderFlags struct {
	input    offlineFlags
	app      appFlags
	ofDelete bool
}

func (f *orderFlags) add(fs *pflag.FlagSet) {
	f.input.add(fs)
	f.app.add(fs)
	fs.Lookup("app").Usage = "A deployed app to read instead of manifests, or label:SELECTOR; with --chart, the name of its release"
	fs.BoolVar(&f.ofDelete, "deleting", false, "Use the order of a delete rather than of a deploy")
}

// action returns what is ordered, and the start of a title for that.
func (f *orderFlags) action() (graph.Action, string) {
	if f.ofDelete {
		return graph.Delete, "Order of deleting "
	}
	return graph.Upsert, "Order of deploying "
}

// loadProject is load for the apps of a project, or for the manifests of one of them.
func (f *orderFlags) loadProject(ctx context.Context, s *session, flags projectFlags) (*graph.Graph, string, error) {
	action, title := f.action()
	apps, err := f.input.readOffline(ctx, s, flags, f.app.name)
	if err != nil {
		return nil, "", err
	}
	if f.app.name == "" {
		g, findings := apps.Order(action)
		return g, title + "the apps of " + flags.path, s.report(findings)
	}
	in, unread := apps.Input(f.app.name)
	g, err := s.orderOf(in, unread, action)
	return g, fmt.Sprintf("%sapp '%s'", title, f.app.name), err
}

func (s *session) orderOf(in lint.Input, unread check.Findings, action graph.Action) (*graph.Graph, error) {
	if err := s.report(unread); err != nil {
		return nil, err
	}
	g, findings := in.Order(action)
	return g, s.report(findings)
}

// load returns the order, and a title for it.
func (f *orderFlags) load(ctx context.Context, s *session) (*graph.Graph, string, error) {
	action, title := f.action()
	if f.input.given() == (f.app.name != "" && !f.input.chart.opts.Given() || f.app.namespace != "") {
		return nil, "", errors.New("Expected either manifests (-f, -k) or a deployed app (-a)")
	}
	if f.input.given() {
		opts, err := f.input.options(s, f.app.name)
		if err != nil {
			return nil, "", err
		}
		in, unread := lint.Read(ctx, opts)
		g, err := s.orderOf(in, unread, action)
		return g, title + "the manifests", err
	}
	if err := cmp.Or(f.input.chart.checkUnused(), f.input.files.checkUnused()); err != nil {
		return nil, "", err
	}
	if f.input.hooks != "" {
		return nil, "", errors.New("--hooks is for manifests; a deployed app has its own")
	}
	found, err := f.app.find(ctx, s, kube.Options{}, inspect.Query{})
	if err != nil {
		return nil, "", err
	}
	g, findings := found.Order(action)
	return g, fmt.Sprintf("%sapp '%s'", title, found.App.Name()), s.report(findings)
}

func graphCommand(p *program) *cobra.Command {
	var flags orderFlags
	ofProject := newChangeFlags()
	var format string
	cmd := p.command(&cobra.Command{
		Use:   "graph",
		Short: "Show the order of a set of manifests, or of an app",
		Long: `Show which objects wait for which, and by what rule. Manifests need no cluster.
An app is read from the cluster, with the Config of its last deploy.`,
		Example: `
			# Show a directory's order as a tree
			kapp graph -f config/

			# Write a page that can be searched, and that gives each edge's reason
			kapp graph -a shop -o html > shop.html

			# Draw the order of a delete
			kapp graph -f config/ --deleting -o dot | dot -Tsvg > delete.svg`,
	}, ofProject.orProject(func(ctx context.Context, s *session) error {
		g, title, err := flags.load(ctx, s)
		if err != nil {
			return err
		}
		return s.draw(g, title, format)
	}, func(ctx context.Context, s *session) error {
		g, title, err := flags.loadProject(ctx, s, ofProject.project)
		if err != nil {
			return err
		}
		return s.draw(g, title, format)
	}))
	flags.add(cmd.Flags())
	outputVar(cmd.Flags(), &format, "text", "dot", "mermaid", "html")
	ofProject.add(cmd.Flags(), "Project", projectFileFlags)
	return cmd
}

func (s *session) draw(g *graph.Graph, title, format string) (err error) {
	var drawing string
	switch format {
	case "dot":
		drawing = diagram.DOT(g)
	case "mermaid":
		drawing = diagram.Mermaid(g)
	case "html":
		drawing, err = diagram.HTML(g, title)
	default:
		drawing = diagram.Text(g)
	}
	s.silent = format != "text"
	s.console.Block(drawing)
	return err
}

func whyCommand(p *program) *cobra.Command {
	var flags orderFlags
	cmd := p.command(&cobra.Command{
		Use:   "why OBJECT OTHER",
		Short: "Show the rules that put one object after another",
		Long: `Show the shortest chain of rules between two objects, or say that nothing orders them.
Name each as NAME, KIND/NAME or NAMESPACE/KIND/NAME.`,
		Example: `
			# Why does the web server wait for the database?
			kapp why deployment/web statefulset/db -f config/

			# The same, of what is deployed
			kapp why deployment/web statefulset/db -a shop`,
		Args:              cobra.ArbitraryArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
	}, func(ctx context.Context, s *session) error {
		if len(s.args) != 2 {
			return fmt.Errorf("Expected two objects, such as deployment/web statefulset/db, but got %d", len(s.args))
		}
		g, _, err := flags.load(ctx, s)
		if err != nil {
			return err
		}
		node, err := diagram.Find(g, s.args[0])
		other, otherErr := diagram.Find(g, s.args[1])
		if err := errors.Join(err, otherErr); err != nil {
			return err
		}
		s.console.Block(diagram.Why(g, node, other))
		return nil
	})
	flags.add(cmd.Flags())
	return cmd
}
