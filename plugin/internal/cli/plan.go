package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/deploy"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/kube"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/planfile"
)

func planCommand(p *program) *cobra.Command {
	flags := newChangeFlags()
	var document documentFlags
	var out, path string
	cmd := p.command(&cobra.Command{
		Use:   "plan",
		Short: "Save what a deploy would do, for review and apply",
		Long: `Plan a deploy without changing the cluster, and save the plan for "apply". The file can
hold Secret data, so only its owner may read it. What is printed with --output is always masked.`,
		Example: `
			# Save a plan, and write a comment for the pull request
			kapp plan -a shop -f config/ --out shop.plan -o markdown > comment.md

			# Give the operations and changed fields to a policy check
			kapp plan -a shop -f config/ -o json`,
	}, flags.action(func(ctx context.Context, s *session, client *kube.Client, opts deploy.Options) error {
		// What --output prints gets posted for others to read.
		opts.Unmasked = opts.Unmasked && document.format == ""
		file, outcome, err := deploy.Plan(ctx, client, document.ui(s, flags), opts)
		if err != nil {
			return err
		}
		if path != "" {
			if err := writePlan(path, file); err != nil {
				return fmt.Errorf("writing --out: %w", err)
			}
			s.console.Say(fmt.Sprintf("Saved the plan; to carry it out, run: %s apply %s", s.name, out))
		}
		return errors.Join(document.print(opts.App), flags.finish(ctx, s, nil, outcome))
	}))
	set := cmd.Flags()
	document.add(set, flags)
	flags.addAppAndFiles(set)
	flags.parseLater(func(*session) (err error) {
		if path, err = planPath(out); err != nil {
			return fmt.Errorf("invalid --out: %w", err)
		}
		return nil
	})
	set.StringVar(&out, "out", "", "Save the plan in this `file`; without it the plan is only shown")
	decorateByDefault(cmd)
	flags.addPlanFlags(set, displayFlags)
	return cmd
}

// planPath returns the file that --out stands for, or "". Renaming over anything but a regular file would destroy it.
func planPath(out string) (string, error) {
	if out == "" {
		return "", nil
	}
	info, err := os.Stat(out)
	switch {
	case out == "-" || err == nil && !info.Mode().IsRegular():
		return "", fmt.Errorf("%s is not a regular file, which a plan needs since it can hold Secret data", out)
	case errors.Is(err, fs.ErrNotExist):
		_, err = os.Stat(filepath.Dir(out))
		return out, err
	}
	return filepath.EvalSymlinks(out)
}

// writePlan replaces a file in one step, with one that only its owner can read.
func writePlan(path string, file *planfile.File) error {
	data, err := file.Encode()
	if err != nil {
		return err
	}
	temporary, err := os.CreateTemp(filepath.Dir(path), ".kapp-plan-*")
	if err != nil {
		return err
	}
	defer os.Remove(temporary.Name())
	_, err = temporary.Write(data)
	if err := errors.Join(err, temporary.Sync(), temporary.Close()); err != nil {
		return err
	}
	return os.Rename(temporary.Name(), path)
}

func applyCommand(p *program) *cobra.Command {
	flags := newChangeFlags()
	var file *planfile.File
	cmd := p.command(&cobra.Command{
		Use:   "apply FILE",
		Short: "Carry out a saved plan",
		Long: `Carry out exactly the plan that "plan --out" saved, without asking and without planning again.
A plan that is stale, already applied, damaged, or made for another cluster or for another
namespace than --namespace is refused before anything is changed. One that was cut short can be
applied again, to finish it.`,
		Example: "kapp apply shop.plan",
		Args:    cobra.ArbitraryArgs,
	}, flags.action(func(ctx context.Context, s *session, client *kube.Client, opts deploy.Options) error {
		// A kubeconfig's default namespace says nothing about which plan was meant.
		if asked := *s.connection.kubectl.Namespace; asked != "" && asked != file.Namespace {
			return fmt.Errorf("The plan was made for another namespace, '%s', and not for '%s'; nothing was changed", file.Namespace, asked)
		}
		outcome, err := deploy.Apply(ctx, client, flags.ui(s), opts, file)
		return flags.finish(ctx, s, err, outcome)
	}))
	flags.parseLater(func(s *session) (err error) {
		if len(s.args) != 1 {
			return errors.New(`Expected one argument, the file that "plan --out" wrote`)
		}
		if file, err = readPlan(s.args[0]); err == nil {
			flags.discovery.IgnoreFailingAPIServices = file.Settings.IgnoreFailingAPIServices
		}
		return err
	})
	decorateByDefault(cmd)
	set := cmd.Flags()
	flags.add(set, "Deploy", logFlags, historyFlags, undoFlag)
	flags.add(set, "Diff", displayFlags, maskFlag)
	flags.add(set, "Apply", writeFlags, waitLimitFlags)
	flags.add(set, "Safety", checkFlags)
	flags.add(set, "Discovery", scopeFlag)
	return cmd
}

func readPlan(path string) (*planfile.File, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("Reading the plan: %w", err)
	}
	file, err := planfile.Decode(data)
	if err != nil {
		return nil, fmt.Errorf("Reading the plan '%s': %w; make a new one", path, err)
	}
	return file, nil
}
