package workload

import (
	"os"
	"path/filepath"
)

// Files is a folder's contents, by slash-separated path.
type Files map[string]string

// Write puts the files in dir, and creates the folders that they need.
func (f Files) Write(dir string) error {
	for name, content := range f {
		path := filepath.Join(dir, filepath.FromSlash(name))
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			return err
		}
	}
	return nil
}
