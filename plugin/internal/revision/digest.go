package revision

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/parallel"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Digest is equal for two contents with the same objects, hooks, Config and settings, in whatever files and order.
// Each manifest is first passed through protect, since a hash of secret values is open to guessing.
func (c *Content) Digest(protect func(manifest *object.Object) *object.Object) string {
	manifests := slices.Concat(byKey(c.Items), byKey(c.Hooks))
	// All of it came from JSON, so it encodes.
	lines := make([][]byte, len(manifests))
	parallel.OnAllCores(manifests, func(i int, manifest *object.Object) { lines[i], _ = protect(manifest).MarshalJSON() })
	sum := sha256.New()
	_ = json.NewEncoder(sum).Encode(Content{Configs: c.Configs, Settings: c.Settings, Partial: c.Partial})
	for _, line := range lines {
		sum.Write(line)
		sum.Write([]byte("\n"))
	}
	return hex.EncodeToString(sum.Sum(nil))
}

func byKey(items []Item) []*object.Object {
	keys := make(map[*object.Object]object.Key, len(items))
	manifests := manifestsOf(items)
	for _, manifest := range manifests {
		keys[manifest] = manifest.Key()
	}
	slices.SortStableFunc(manifests, func(a, b *object.Object) int { return keys[a].Compare(keys[b]) })
	return manifests
}

// SameInput reports whether two contents have the same digest, and the same chart, values and random results.
func (c *Content) SameInput(other *Content) bool {
	asItIs := func(manifest *object.Object) *object.Object { return manifest }
	return c.Chart.SameInput(other.Chart) && c.Digest(asItIs) == other.Digest(asItIs)
}
