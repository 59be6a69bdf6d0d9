package source

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/manifest"
	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// outputSuffix turns the name of a kustomization into that of its output.
const outputSuffix = " (kustomize output)"

// errOverLimit stops kustomize. The loader holds the finding that says why.
var errOverLimit = errors.New("over a limit")

// kustomization builds a folder as "kubectl kustomize" does, and adds the result as one file.
func (l *loader) kustomization(folder string) {
	name := withoutCredentials(folder)
	disk := &limitedDisk{FileSystem: filesys.MakeFsOnDisk(), loader: loader{remaining: l.remaining}}
	output, err := disk.build(folder)
	switch {
	case len(disk.loader.findings) > 0:
		l.findings = append(l.findings, disk.loader.findings...)
	case err != nil:
		l.findings = append(l.findings, check.Finding{
			Code: CodeKustomize, Severity: check.Error, Position: object.Position{File: name},
			Message: "kustomize cannot build this: " + redact(err.Error(), folder, disk.loader.files),
			Remedy:  "run kubectl kustomize on it for the whole message",
		})
		// Kustomize seldom says where a syntax error is.
		_, located := manifest.Vet(disk.manifests())
		l.findings = append(l.findings, located...)
		l.findings = append(l.findings, disk.encrypted(err)...)
	default:
		l.count(name+outputSuffix, len(output))
		l.files = append(l.files, manifest.File{Name: name + outputSuffix, Data: output, BuiltFrom: disk.loader.files})
	}
}

// limitedDisk applies the limits to what kustomize reads, since kustomize expands aliases without any.
type limitedDisk struct {
	filesys.FileSystem
	loader loader
}

func (d *limitedDisk) build(folder string) (output []byte, err error) {
	defer func() {
		// Kustomize panics on some malformed patches and lists.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("malformed input: %v", cause)
		}
	}()
	options := krusty.MakeDefaultOptions()
	options.Reorder = krusty.ReorderOptionUnspecified
	resources, err := krusty.MakeKustomizer(options).Run(d, folder)
	if err != nil {
		return nil, err
	}
	return resources.AsYaml()
}

// ReadFile implements filesys.FileSystem.
func (d *limitedDisk) ReadFile(path string) ([]byte, error) {
	if len(d.loader.findings) > 0 {
		return nil, errOverLimit
	}
	if err := d.loader.addFile(relative(path), path); err != nil {
		return nil, err
	}
	read := d.loader.files[len(d.loader.files)-1]
	if !d.loader.full() {
		d.checkLimits(read)
	}
	if len(d.loader.findings) > 0 {
		return nil, errOverLimit
	}
	return read.Data, nil
}

func (d *limitedDisk) checkLimits(file manifest.File) {
	// A cluster's OpenAPI schema, for the field "openapi", is no object and is larger than one.
	if bytes.Contains(file.Data, []byte(`"definitions"`)) && json.Valid(file.Data) {
		return
	}
	size, findings := manifest.Vet([]manifest.File{file})
	// Other findings may be about a generator's data, which need not be YAML.
	d.loader.findings = slices.DeleteFunc(findings, func(f check.Finding) bool { return !manifest.IsLimit(f.Code) })
	if len(d.loader.findings) == 0 {
		d.loader.count(file.Name, max(size-len(file.Data), 0))
	}
}

// manifests returns the files read so far whose names say that they are YAML or JSON.
func (d *limitedDisk) manifests() []manifest.File {
	return slices.DeleteFunc(slices.Clone(d.loader.files), func(f manifest.File) bool { return !isManifest(f.Name) })
}

// encrypted locates the ciphertext that a failure quotes, as when a patch's target has an encrypted name.
func (d *limitedDisk) encrypted(failure error) check.Findings {
	if !strings.Contains(failure.Error(), manifest.CiphertextPrefix) {
		return nil
	}
	_, findings := manifest.Parse(d.manifests())
	return slices.DeleteFunc(findings, func(f check.Finding) bool { return f.Code != manifest.CodeEncrypted })
}

// relative shortens a path below the working directory, as the user would write it.
func relative(path string) string {
	if here, err := os.Getwd(); err == nil {
		return strings.TrimPrefix(path, here+string(filepath.Separator))
	}
	return path
}

// kustomizationFile returns the path of a folder's kustomization, or "".
func kustomizationFile(folder string) string {
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		if path := filepath.Join(folder, name); isRegular(path) {
			return path
		}
	}
	return ""
}
