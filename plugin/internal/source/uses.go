package source

import (
	"path/filepath"
	"strings"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// use is what a kustomization does with a file, which kustomize does not say when it reads one.
// Of several uses of a file the last in this list counts, so that it is not decrypted by mistake.
type use int

const (
	// asManifests is for resources and patches. Zero is for any use that is not listed.
	asManifests use = iota + 1
	// asSecretEnv and asSecretFile are for a secretGenerator.
	asSecretEnv
	asSecretFile
	// asCiphertext is for a generator that hands a file to the cluster as it is.
	asCiphertext
	// asHelmValues is for files that kustomize copies to the disk, or that helm reads from there.
	asHelmValues
)

// uses holds the use of each file that a kustomization names, by its real path.
type uses map[string]use

// note adds the files of the kustomization in a folder.
func (u uses) note(folder string, k *types.Kustomization) {
	add := func(how use, paths ...string) {
		for _, path := range paths {
			if !filepath.IsAbs(path) {
				path = filepath.Join(folder, path)
			}
			if target, err := filepath.EvalSymlinks(path); err == nil {
				u[target] = max(u[target], how)
			}
		}
	}
	add(asManifests, k.Resources...)
	for _, patch := range k.Patches {
		add(asManifests, patch.Path)
	}
	for _, patch := range k.PatchesStrategicMerge { //nolint:staticcheck // Kustomize still builds it.
		add(asManifests, string(patch))
	}
	for _, generator := range k.SecretGenerator {
		files := filePaths(generator.FileSources)
		add(asSecretEnv, generator.EnvSources...)
		add(asSecretFile, files...)
		if allowsCiphertext(generator.Options) || allowsCiphertext(k.GeneratorOptions) {
			add(asCiphertext, append(files, generator.EnvSources...)...)
		}
	}
	for _, generator := range k.ConfigMapGenerator {
		add(asCiphertext, append(filePaths(generator.FileSources), generator.EnvSources...)...)
	}
	for _, chart := range k.HelmCharts {
		add(asHelmValues, chart.ValuesFile)
		add(asHelmValues, chart.AdditionalValuesFiles...)
	}
}

// filePaths drops the keys from a generator's "KEY=PATH".
func filePaths(sources []string) []string {
	paths := make([]string, len(sources))
	for i, source := range sources {
		paths[i] = source[strings.IndexByte(source, '=')+1:]
	}
	return paths
}

func allowsCiphertext(options *types.GeneratorOptions) bool {
	if options == nil {
		return false
	}
	_, allowed := options.Annotations[object.AnnotationAllowCiphertext]
	return allowed
}
