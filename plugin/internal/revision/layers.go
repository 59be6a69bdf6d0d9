package revision

import (
	"cmp"
	"encoding/json"
	"reflect"
	"slices"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Layer is what some of a revision's items were deployed with. A partial deploy leaves the
// other objects as they are, with the Config and the versions that they were deployed with.
type Layer struct {
	Configs  []json.RawMessage `json:"configs,omitempty"`
	Settings Settings          `json:"settings"`
	// Versions holds the names of the versioned manifests, by key.
	Versions map[string]string `json:"versions,omitempty"`
}

// Over returns the content of a partial deploy laid over that of the revision
// before it, less the manifests whose objects the deploy deletes.
func (c *Content) Over(base *Content, deleted map[object.Key]bool) *Content {
	merged := &Content{Chart: cmp.Or(c.Chart, base.Chart), Hooks: c.Hooks, Configs: c.Configs, Settings: c.Settings}
	merged.Settings.Hooks = cmp.Or(c.Settings.Hooks, base.Settings.Hooks)
	for _, item := range base.Hooks {
		if !slices.ContainsFunc(c.Hooks, func(own Item) bool { return own.Manifest.Key() == item.Manifest.Key() }) {
			merged.Hooks = append(merged.Hooks, item)
		}
	}
	if len(c.Configs) == 0 {
		merged.Configs = base.Configs
	}
	replaced := make(map[object.Key]bool, len(c.Items))
	for _, item := range c.Items {
		replaced[item.Manifest.Key()] = true
	}
	earlier, numbers := base.layers(), map[int]int{}
	for _, item := range base.Items {
		if key := item.Manifest.Key(); replaced[key] || deleted[key] {
			continue
		}
		if _, known := numbers[item.Layer]; !known {
			numbers[item.Layer] = merged.addLayer(earlier[item.Layer])
		}
		item.Layer = numbers[item.Layer]
		merged.Items = append(merged.Items, item)
	}
	own := merged.addLayer(Layer{Configs: c.Configs, Settings: c.Settings, Versions: versionsOf(slices.Concat(merged.Items, c.Items))})
	for _, item := range c.Items {
		item.Layer = own
		merged.Items = append(merged.Items, item)
	}
	return merged
}

// addLayer returns the index of a layer, which it adds unless an equal one is there.
func (c *Content) addLayer(layer Layer) int {
	if i := slices.IndexFunc(c.Layers, func(other Layer) bool { return reflect.DeepEqual(layer, other) }); i >= 0 {
		return i
	}
	c.Layers = append(c.Layers, layer)
	return len(c.Layers) - 1
}

// layers returns Layers, or the one layer of a deploy that was not partial.
func (c *Content) layers() []Layer {
	if len(c.Layers) > 0 {
		return c.Layers
	}
	return []Layer{{Configs: c.Configs, Settings: c.Settings, Versions: versionsOf(c.Items)}}
}

func versionsOf(items []Item) (versions map[string]string) {
	for _, item := range items {
		if item.Version == "" {
			continue
		}
		if versions == nil {
			versions = map[string]string{}
		}
		versions[item.Manifest.Key().String()] = item.Version
	}
	return versions
}

// AsDeployed returns the content once for each layer, as it was when that layer's items were written.
func (c *Content) AsDeployed() []*Content {
	var contents []*Content
	for _, layer := range c.layers() {
		content := &Content{Chart: c.Chart, Hooks: c.Hooks, Configs: layer.Configs, Settings: layer.Settings, Partial: c.Partial}
		content.Settings.Hooks = c.Settings.Hooks
		for _, item := range c.Items {
			// A manifest that became versioned later had no effect on references then.
			if version := layer.Versions[item.Manifest.Key().String()]; version != "" || item.Version == "" {
				item.Version = version
				content.Items = append(content.Items, item)
			}
		}
		contents = append(contents, content)
	}
	return contents
}
