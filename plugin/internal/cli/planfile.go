package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/planfile"
)

// planOutput is --out, and the file that it stands for. Without one it does nothing.
type planOutput struct{ given, path string }

func (o planOutput) write(s *session, encode func() ([]byte, error)) error {
	if o.path == "" {
		return nil
	}
	data, err := encode()
	if err == nil {
		err = writePlan(o.path, data)
	}
	if err != nil {
		return fmt.Errorf("writing --out: %w", err)
	}
	s.console.Say(fmt.Sprintf("Saved the plan; to carry it out, run: %s apply %s", s.name, o.given))
	return nil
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
func writePlan(path string, data []byte) error {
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

// readPlan returns the plan of one app, or else that of a project.
func readPlan(path string) (file *planfile.File, ofProject *planfile.Project, _ error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, nil, fmt.Errorf("Reading the plan: %w", err)
	}
	if planfile.IsProject(data) {
		ofProject, err = planfile.DecodeProject(data)
	} else {
		file, err = planfile.Decode(data)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("Reading the plan '%s': %w; make a new one", path, err)
	}
	return file, ofProject, nil
}
