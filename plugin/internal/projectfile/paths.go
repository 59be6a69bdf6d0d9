package projectfile

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/source"
	"github.com/kubectlkapp/kubectl-kapp/shared/check"
)

const stdin = "-"

func isURL(name string) bool { return strings.Contains(name, "://") }

// isPath reports whether a value of an app's key names something on disk.
func (f *File) isPath(v value, key Key, app settings) bool {
	switch {
	case key.Path == NoPath || v.text == "" || isURL(v.text):
		return false
	case key.Path == PathOrURL:
		return true
	case app.has(repoKey):
		return false
	}
	_, err := os.Stat(f.join(v.text))
	return err == nil || filepath.IsAbs(v.text) || strings.HasPrefix(v.text, ".") || strings.HasSuffix(v.text, ".tgz")
}

// join returns a path of the file as it is reached from the working directory.
func (f *File) join(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	if path = filepath.Join(f.folder, path); path == stdin {
		return "./" + path
	}
	return path
}

func checkExists(path value, key Key) check.Findings {
	_, err := os.Stat(path.text)
	if err == nil {
		return nil
	}
	subject := fmt.Sprintf("%q", path.text)
	if key.Type.isPairs() {
		// This may be a secret that was meant for another key.
		subject = "a file"
	}
	return check.Findings{{
		Code: source.CodeUnreadable, Severity: check.Error, Position: path.position,
		Message: fmt.Sprintf("cannot read %s of %s: %v", subject, key.Name, errors.Unwrap(err)),
		Remedy:  "check the path, which is relative to the project file",
	}}
}
