package chart

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/revision"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Notes returns a chart's notes without passwords: the values so named, and those values and random results that are a part of a Secret's value.
func Notes(stored *revision.Chart, rendered []*object.Object) string {
	var secrets strings.Builder
	for _, o := range rendered {
		if o.Is(object.Secret) {
			fmt.Fprintln(&secrets, slices.Collect(maps.Values(storedData(o))))
		}
	}
	hidden := map[string]bool{}
	consider := func(key, text string) {
		inSecret := strings.Contains(secrets.String(), text) && (isSensitive(key) || len(text) >= shortValue)
		if text != "" && (inSecret || strings.HasSuffix(strings.ToLower(key), "password")) {
			hidden[text], hidden[base64.StdEncoding.EncodeToString([]byte(text))] = true, true
		}
	}
	eachScalar(stored.Values, "", consider)
	for _, result := range slices.Concat(slices.Collect(maps.Values(stored.Calls))...) {
		if text := ""; json.Unmarshal(result, &text) == nil {
			consider("", text)
		}
	}
	return strings.TrimSpace(without(stored.Notes, hidden))
}
