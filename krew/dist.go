package main

import (
	"bytes"
	"crypto/sha256"
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"text/template"
)

//go:embed kapp.yaml.tmpl
var manifestTemplate string

// download is one platform's entry in the krew manifest.
type download struct {
	platform
	File, SHA256, Binary string
}

// dist writes an archive per platform, their checksums and the krew manifest.
func (r release) dist() error {
	var downloads []download
	var checksums bytes.Buffer
	for _, target := range r.platforms {
		packed, err := r.archive(target)
		if err != nil {
			return err
		}
		downloads = append(downloads, packed)
		fmt.Fprintf(&checksums, "%s  %s\n", packed.SHA256, packed.File)
	}
	if err := r.write("checksums.txt", checksums.Bytes()); err != nil {
		return err
	}
	var manifest bytes.Buffer
	err := template.Must(template.New("kapp.yaml").Parse(manifestTemplate)).Execute(&manifest, struct {
		Version   string
		Downloads []download
	}{r.version, downloads})
	if err != nil {
		return err
	}
	return r.write("kapp.yaml", manifest.Bytes())
}

func (r release) archive(target platform) (download, error) {
	binary, err := r.compile("./plugin/cmd/kubectl-kapp", target)
	if err != nil {
		return download{}, err
	}
	members := []member{
		{name: "kubectl-kapp", mode: 0o755, path: binary},
		{name: "LICENSE", mode: 0o644, path: filepath.Join(r.source, "LICENSE")},
		{name: "kubectl_complete-kapp", mode: 0o755, path: filepath.Join(r.source, "krew", "kubectl_complete-kapp")},
	}
	extension, pack := ".tar.gz", packTarGz
	if target.OS == "windows" {
		extension, pack = ".zip", packZip
		members[0].name += ".exe"
		members[2].name += ".cmd"
		members[2].path += ".cmd"
	}
	for i := range members {
		if members[i].content, err = os.ReadFile(members[i].path); err != nil {
			return download{}, err
		}
	}
	var content bytes.Buffer
	if err := pack(&content, members); err != nil {
		return download{}, err
	}
	packed := download{
		platform: target,
		File:     r.fileName("kubectl-kapp", target) + extension,
		SHA256:   fmt.Sprintf("%x", sha256.Sum256(content.Bytes())),
		Binary:   members[0].name,
	}
	return packed, r.write(packed.File, content.Bytes())
}

func (r release) fileName(program string, target platform) string {
	return program + "_" + r.version + "_" + target.OS + "_" + target.Arch
}
