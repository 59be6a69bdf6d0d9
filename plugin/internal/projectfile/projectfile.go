// Package projectfile reads a project: a file that names several apps and the environments that they go to.
package projectfile

import (
	"context"
	"os"
	"path/filepath"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/manifest"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/source"
	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// The type of a project file.
const (
	APIVersion = "kapp.k14s.io/v1alpha1"
	Kind       = "Project"
)

// CodeInvalid is the code of findings about what a project file says, or lacks.
const CodeInvalid check.Code = "invalid-project"

// File is a project file without errors.
type File struct {
	name         string
	folder       string
	keys         []Key
	apps         []app
	environments []environment
	// environmentsAt is where the environments are listed, or else the top of the file.
	environmentsAt object.Position
}

// Named is a name, and where it was written.
type Named struct {
	Name     string
	Position object.Position
}

// Read reads a project file and checks all its environments. If any finding is an error, the File is nil.
// No finding quotes the value of a pair, which may be a secret.
func Read(ctx context.Context, path string, keys []Key) (*File, check.Findings) {
	document, findings := load(ctx, path)
	if document == nil {
		return nil, findings
	}
	r := reader{keys: keys, findings: findings}
	file := r.file(node{document: document, label: "the project", value: document.Content})
	if r.findings.Err() != nil {
		return nil, r.findings.Sorted()
	}
	file.folder = filepath.Dir(path)
	return file, r.findings
}

// load returns the file's one document, or nil.
func load(ctx context.Context, path string) (*object.Object, check.Findings) {
	info, err := os.Stat(path)
	isFolder := err == nil && info.IsDir()
	if path == "" || path == stdin || isURL(path) || isFolder {
		// A URL may hold a password, so this has no position.
		return nil, check.Findings{invalid(object.Position{},
			"a project cannot be read from a folder, a URL or standard input", "name its file, to which its paths are relative")}
	}
	files, findings := source.Load(ctx, source.Options{Files: []string{path}})
	if findings.Err() != nil {
		return nil, findings
	}
	documents, parsed := manifest.ParseMaps(files[0])
	malformed := parsed.Err() != nil
	for _, finding := range parsed {
		// Manifests only warn of this, because kubectl accepts it.
		if finding.Code == manifest.CodeDuplicateKey {
			finding.Severity, finding.Remedy = check.Error, "remove one of the two"
		}
		findings = append(findings, finding)
	}
	switch {
	case malformed:
		return nil, findings
	case len(documents) == 0:
		return nil, append(findings, invalid(object.Position{File: path, Line: 1}, "the file is empty", "write apiVersion, kind, name and apps"))
	case len(documents) > 1:
		findings = append(findings, invalid(documents[1].Source.Position, "the file has more than one document", "give each project a file of its own"))
	}
	return documents[0], findings
}

func invalid(at object.Position, message, remedy string) check.Finding {
	return check.Finding{Code: CodeInvalid, Severity: check.Error, Position: at, Message: message, Remedy: remedy}
}
