// Package revision is the stored form of what one deploy was given: enough to
// deploy it again, or to compare the cluster with it, without any file.
package revision

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/hook"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/merge"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Content is an app's input as of one revision.
type Content struct {
	// Chart is nil unless the manifests were rendered from one.
	Chart *Chart `json:"chart,omitempty"`
	Items []Item `json:"items"`
	Hooks []Item `json:"hooks,omitempty"`
	// Configs are the user's Config documents.
	Configs  []json.RawMessage `json:"configs,omitempty"`
	Settings Settings          `json:"settings"`
	// Partial is set when the app had further objects, whose manifests are not known.
	Partial bool `json:"partial,omitempty"`
	// Layers is empty if all items were deployed together.
	Layers []Layer `json:"layers,omitempty"`
}

// Item is a manifest, placed in its namespace, and what the deploy made of it.
type Item struct {
	Manifest *object.Object `json:"manifest"`
	Source   object.Source  `json:"source,omitzero"`
	// Version is the name that a versioned manifest was given.
	Version string `json:"version,omitempty"`
	Nonce   string `json:"nonce,omitempty"`
	// Unlabelled is set on a chart's workload whose pods ran without our labels, as they do after an import.
	Unlabelled bool `json:"unlabelled,omitempty"`
	// Held is set when a rollback left the object as it found it.
	Held bool `json:"held,omitempty"`
	// Layer is an index into Content.Layers.
	Layer int `json:"layer,omitempty"`
}

// Settings are the flags that decide what a manifest means.
type Settings struct {
	DefaultScoping bool          `json:"defaultScoping"`
	AgainstLive    bool          `json:"againstLive,omitempty"`
	Foreign        merge.Foreign `json:"foreignFields,omitempty"`
	// Hooks is set if another tool's hooks run, and CRDs if a chart's crds/ is only created.
	Hooks hook.Mode `json:"hooks,omitempty"`
	CRDs  plan.CRDs `json:"crds,omitempty"`
}

// Manifests returns the manifests with their places in the input. They share their content with c.
func (c *Content) Manifests() []*object.Object { return manifestsOf(c.Items) }

// HookManifests is Manifests for the hooks.
func (c *Content) HookManifests() []*object.Object { return manifestsOf(c.Hooks) }

// Version returns the oldest format that can hold the content. A release that knows no charts or hooks must not take it for less than it is.
func (c *Content) Version() int {
	if c.Chart != nil || len(c.Hooks) > 0 || c.Settings.Hooks != "" {
		return 2
	}
	return 1
}

func manifestsOf(items []Item) []*object.Object {
	manifests := make([]*object.Object, len(items))
	for i, item := range items {
		manifests[i] = &object.Object{Content: item.Manifest.Content, Source: item.Source}
	}
	return manifests
}

// Validate reports content that no deploy can have stored.
func (c *Content) Validate() error {
	if slices.ContainsFunc(slices.Concat(c.Items, c.Hooks), func(item Item) bool { return item.Manifest == nil || item.Manifest.Kind() == "" }) {
		return errors.New("an item has no manifest")
	}
	if slices.ContainsFunc(c.Items, func(item Item) bool { return item.Layer < 0 || item.Layer >= max(len(c.Layers), 1) }) {
		return errors.New("an item is in a layer that does not exist")
	}
	return nil
}

// Compressed is a content as Split spreads it over Secrets.
type Compressed struct {
	Version int
	Data    []byte
}

// Compress returns the stored form.
func (c *Content) Compress() (Compressed, error) {
	var compressed bytes.Buffer
	// A deploy does not end before this does, so speed counts for more than size.
	writer, _ := gzip.NewWriterLevel(&compressed, gzip.BestSpeed) // Only an invalid level fails.
	if err := errors.Join(json.NewEncoder(writer).Encode(c), writer.Close()); err != nil {
		return Compressed{}, fmt.Errorf("encoding the revision: %w", err)
	}
	return Compressed{c.Version(), compressed.Bytes()}, nil
}

// largestContent keeps a few small Secrets from unpacking into all the memory there is.
const largestContent = 512 << 20

// decompress relies on gzip's checksum to notice damage.
func decompress(compressed []byte) (*Content, error) {
	reader, err := gzip.NewReader(bytes.NewReader(compressed))
	if err != nil {
		return nil, err
	}
	text, err := io.ReadAll(io.LimitReader(reader, largestContent))
	if err != nil {
		return nil, err
	}
	var content Content
	if err := json.Unmarshal(text, &content); err != nil {
		return nil, err
	}
	return &content, content.Validate()
}
