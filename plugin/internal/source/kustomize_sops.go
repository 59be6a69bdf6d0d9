package source

import (
	"bytes"
	"cmp"
	"context"
	"path/filepath"
	"slices"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/manifest"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/parallel"
	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// sealed is an encrypted file that kustomize has read.
type sealed struct {
	file manifest.File
	use  use
}

// plaintexts holds decrypted files by their ciphertext, since a remote base has a new path in each build.
type plaintexts map[string]manifest.File

// add decrypts files, all at once, and reports whether any has changed by it.
func (p plaintexts) add(ctx context.Context, program sops, files []sealed) (changed bool, _ check.Findings) {
	plain, failures := make([]manifest.File, len(files)), make([]check.Findings, len(files))
	_ = parallel.Each(files, manifest.MaxDecryptions, func(i int, s sealed) error {
		plain[i], failures[i] = s.decrypt(ctx, program)
		return nil
	})
	for i, s := range files {
		p[string(s.file.Data)] = plain[i]
		changed = changed || !bytes.Equal(plain[i].Data, s.file.Data)
	}
	return changed, slices.Concat(failures...)
}

func (s sealed) decrypt(ctx context.Context, program sops) (manifest.File, check.Findings) {
	if s.use == asManifests {
		return program.documents(ctx, s.file)
	}
	if !manifest.IsEncrypted(s.file) {
		return s.file, nil
	}
	// These are the formats that sops gave the files when it encrypted them.
	formats := map[string]string{".yaml": "yaml", ".yml": "yaml", ".json": "json", ".env": "dotenv", ".ini": "ini"}
	format := cmp.Or(formats[filepath.Ext(s.file.Name)], "binary")
	if s.use == asSecretEnv && !bytes.HasPrefix(s.file.Data, []byte("{")) {
		format = "dotenv"
	}
	data, err := program.run(ctx, s.file.Data, format)
	if err != nil {
		return s.file, check.Findings{manifest.Undecryptable(object.Position{File: s.file.Name}, err)}
	}
	return manifest.File{Name: s.file.Name, Data: data}, nil
}

// reveal returns what kustomize is to see of a file: its plaintext if that is known by now.
func (d *limitedDisk) reveal(file manifest.File, how use) manifest.File {
	if how == asHelmValues {
		d.secret = append(d.secret, file)
		if manifest.IsEncrypted(file) {
			d.refuse(manifest.CodeEncrypted, file, "these values are encrypted by SOPS, and kustomize would write their plaintext to disk for helm",
				"deploy the chart with --chart and --values, or put the values in an encrypted patch")
		}
	}
	decryptable := how == asManifests || how == asSecretEnv || how == asSecretFile
	if !decryptable || !manifest.MayBeEncrypted(file) {
		return file
	}
	plain, known := d.plaintexts[string(file.Data)]
	if !known {
		d.sealed = append(d.sealed, sealed{file, how})
		return file
	}
	d.secret = append(d.secret, plain)
	d.decrypted = append(d.decrypted, plain.Decrypted...)
	d.loader.count(file.Name, len(plain.Data))
	return plain
}

// isRefusedAsEncrypted reports whether kustomize's output has ciphertext where none is meant to be.
func isRefusedAsEncrypted(output []byte) bool {
	_, findings := manifest.Parse([]manifest.File{{Data: output}})
	return slices.ContainsFunc(findings.Of(check.Error), func(f check.Finding) bool { return f.Code == manifest.CodeEncrypted })
}
