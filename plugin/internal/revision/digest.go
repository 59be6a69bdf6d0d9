package revision

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Digest is equal for two contents with the same objects, hooks, Config and settings, in whatever files and order.
// Each manifest is first passed through protect, since a hash of secret values is open to guessing.
func (c *Content) Digest(protect func(manifest *object.Object) *object.Object) string {
	manifests := make(map[object.Key]*object.Object, len(c.Items))
	keys := make([]object.Key, len(c.Items))
	for i, item := range c.Items {
		keys[i] = item.Manifest.Key()
		manifests[keys[i]] = item.Manifest
	}
	slices.SortFunc(keys, object.Key.Compare)

	sum := sha256.New()
	// All of it came from JSON, so it encodes.
	encoder := json.NewEncoder(sum)
	_ = encoder.Encode(Content{Configs: c.Configs, Settings: c.Settings, Partial: c.Partial})
	for _, key := range keys {
		_ = encoder.Encode(protect(manifests[key]).Content)
	}
	for _, item := range slices.SortedStableFunc(slices.Values(c.Hooks), func(a, b Item) int { return a.Manifest.Key().Compare(b.Manifest.Key()) }) {
		_ = encoder.Encode(protect(item.Manifest).Content)
	}
	return hex.EncodeToString(sum.Sum(nil))
}

// SameInput reports whether two contents have the same digest, and the same chart, values and random results.
func (c *Content) SameInput(other *Content) bool {
	asItIs := func(manifest *object.Object) *object.Object { return manifest }
	return c.Chart.SameInput(other.Chart) && c.Digest(asItIs) == other.Digest(asItIs)
}
