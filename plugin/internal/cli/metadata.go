package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/deploy"
)

// metadataFile is --app-metadata-file-output. Without a path it does nothing.
type metadataFile struct {
	path string
}

// check finds a mistyped path before the deploy, and leaves the file as it is.
func (m metadataFile) check() error {
	if m.path == "" {
		return nil
	}
	info, err := os.Stat(m.path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		_, err = os.Stat(filepath.Dir(m.path))
	case err == nil && info.IsDir():
		err = fmt.Errorf("%s is a directory", m.path)
	}
	if err != nil {
		return fmt.Errorf("invalid --app-metadata-file-output: %w", err)
	}
	return nil
}

// write stores the record of the last app that has one to give.
func (m metadataFile) write(outcomes ...deploy.Outcome) error {
	for _, outcome := range slices.Backward(outcomes) {
		if m.path == "" || outcome.Spec == nil {
			continue
		}
		data, err := json.Marshal(outcome.Spec)
		if err == nil {
			err = os.WriteFile(m.path, data, 0o644) //nolint:gosec // The record holds no secret, and other programs read it.
		}
		if err != nil {
			return fmt.Errorf("writing --app-metadata-file-output: %w", err)
		}
		break
	}
	return nil
}
