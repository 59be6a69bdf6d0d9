package source

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/manifest"
	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// outputSuffix turns the name of a kustomization into that of its output.
const outputSuffix = " (kustomize output)"

// helm is the program that kustomize runs for helmCharts.
const helm = "helm"

// errOverLimit stops kustomize. The loader holds the finding that says why.
var errOverLimit = errors.New("over a limit")

// kustomization builds a folder as "kubectl kustomize" does, and adds the result as one file.
func (l *loader) kustomization(ctx context.Context, folder string, enableHelm bool) {
	// Kustomize reads one file at a time, and decrypting them one by one would be slow. So a build
	// only collects the encrypted files. They are then decrypted together, and the build is repeated.
	known := plaintexts{}
	for {
		disk := &limitedDisk{
			FileSystem: filesys.MakeFsOnDisk(), loader: loader{remaining: l.remaining},
			enableHelm: enableHelm, uses: uses{}, plaintexts: known,
		}
		output, err := disk.build(folder)
		if len(disk.sealed) > 0 && len(disk.loader.findings) == 0 && (err != nil || isRefusedAsEncrypted(output)) {
			changed, failures := known.add(ctx, newSops(disk.loader.remaining), disk.sealed)
			disk.loader.findings = failures
			if changed && len(failures) == 0 {
				continue
			}
		}
		l.addBuild(folder, disk, output, err)
		return
	}
}

func (l *loader) addBuild(folder string, disk *limitedDisk, output []byte, err error) {
	name := withoutCredentials(folder)
	switch {
	case len(disk.loader.findings) > 0:
		l.findings = append(l.findings, disk.loader.findings...)
	case err != nil:
		remedy := "run kubectl kustomize on it for the whole message"
		if disk.enableHelm {
			remedy = "run kubectl kustomize --enable-helm on it for the whole message"
		}
		l.findings = append(l.findings, check.Finding{
			Code: CodeKustomize, Severity: check.Error, Position: object.Position{File: name},
			Message: "kustomize cannot build this: " + redact(err.Error(), folder, disk.loader.files, disk.secret),
			Remedy:  remedy,
		})
		// Kustomize seldom says where a syntax error is.
		_, located := manifest.Vet(disk.manifests())
		l.findings = append(l.findings, located...)
		l.findings = append(l.findings, disk.encrypted(err)...)
	default:
		l.count(name+outputSuffix, len(output))
		l.files = append(l.files, manifest.File{Name: name + outputSuffix, Data: output, BuiltFrom: disk.loader.files, Decrypted: disk.decrypted})
	}
}

// limitedDisk applies the limits to what kustomize reads, since kustomize expands aliases without any.
type limitedDisk struct {
	filesys.FileSystem
	loader     loader
	enableHelm bool
	uses       uses
	plaintexts plaintexts

	// sealed holds the files read that are yet to be decrypted, and decrypted the values of the others.
	sealed    []sealed
	decrypted []manifest.DecryptedField
	// secret holds the files whose values no message may quote, whatever their kind.
	secret []manifest.File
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
	options.PluginConfig.HelmConfig = types.HelmConfig{Enabled: d.enableHelm, Command: helm}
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
	if len(d.loader.findings) == 0 {
		d.noteKustomization(path, read)
		read = d.reveal(read, d.uses[path])
	}
	if len(d.loader.findings) > 0 {
		return nil, errOverLimit
	}
	return read.Data, nil
}

// noteKustomization learns what a file will make kustomize do, if it is a kustomization.
func (d *limitedDisk) noteKustomization(path string, file manifest.File) {
	var k types.Kustomization
	if !slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(path)) || k.Unmarshal(file.Data) != nil {
		return
	}
	k.FixKustomization()
	d.uses.note(filepath.Dir(path), &k)
	if len(k.HelmCharts) == 0 {
		return
	}
	// Helm quotes values, and the Secrets that they are for are in templates that we do not read.
	d.secret = append(d.secret, file)
	if !d.enableHelm {
		d.refuse(CodeKustomize, file, "its helmCharts are built by running the program helm", "allow that with --enable-helm")
	} else if _, err := exec.LookPath(helm); err != nil {
		d.refuse(CodeKustomize, file, "its helmCharts need the program helm, which is not on PATH", "install it (see https://helm.sh), or deploy the chart with --chart")
	}
}

func (d *limitedDisk) refuse(code check.Code, file manifest.File, message, remedy string) {
	d.loader.findings = append(d.loader.findings, check.Finding{
		Code: code, Severity: check.Error, Position: object.Position{File: file.Name}, Message: message, Remedy: remedy,
	})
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
