package view

import (
	"encoding/json"
	"fmt"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/diff"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/inspect"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// PrintShipped prints the Config, manifests and hooks of a revision, as YAML documents. A nil masker hides nothing.
func PrintShipped(c *Console, shipped inspect.Shipped, masker *diff.Masker) error {
	for _, document := range shipped.Configs {
		var config object.Object
		if err := config.UnmarshalJSON(document); err != nil {
			return fmt.Errorf("Reading the Config of %s: %w", shipped.Name, err)
		}
		c.rawBlock("---\n" + c.text.yaml(config.Content))
	}
	for _, o := range shipped.Objects() {
		c.rawBlock("---\n" + c.text.yaml(masker.Mask(o).Content))
	}
	return nil
}

// PrintValues prints a chart's values, unmasked.
func PrintValues(c *Console, values map[string]any) error {
	// Whole numbers are stored as floats, which YAML would spell with an exponent.
	whole := map[string]any{}
	text, err := json.Marshal(values)
	if err == nil && len(values) > 0 {
		err = utiljson.Unmarshal(text, &whole)
	}
	c.rawBlock(c.text.yaml(whole))
	return err
}
