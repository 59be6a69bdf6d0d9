package diff

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/manifest"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// lineage is what a manifest has in common with its live object, its versions and its instances.
// It has no namespace, since a manifest may get that later.
type lineage struct{ kind, name string }

func lineageOf(o *object.Object) lineage {
	name, _, _ := strings.Cut(cmp.Or(o.GenerateName(), o.Name()), "-ver-")
	return lineage{o.Kind(), name}
}

// learnDecrypted makes Mask hide an object's decrypted fields on the other side of its diff too,
// which does not name them if the file was not encrypted before, or no longer is.
func (m *Masker) learnDecrypted(o *object.Object) {
	if paths := manifest.DecryptedPaths(o); len(paths) > 0 {
		m.decrypted[lineageOf(o)] = sortedSet(append(m.decrypted[lineageOf(o)], paths...))
	}
}

// existing returns the paths in o that decrypted paths stand for.
func existing(o *object.Object, decrypted [][]string) (paths [][]string) {
	var follow func(value any, path, rest []string)
	follow = func(value any, path, rest []string) {
		if len(rest) == 0 {
			paths = append(paths, path)
			return
		}
		switch value := value.(type) {
		case map[string]any:
			if child, found := value[rest[0]]; found {
				follow(child, append(slices.Clip(path), rest[0]), rest[1:])
			}
		case []any:
			for i, item := range value {
				if rest[0] == manifest.AnyItem {
					follow(item, append(slices.Clip(path), strconv.Itoa(i)), rest[1:])
				}
			}
		}
	}
	for _, path := range decrypted {
		follow(o.Content, nil, path)
	}
	return paths
}
