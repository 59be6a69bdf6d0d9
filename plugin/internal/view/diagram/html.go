package diagram

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/shared/graph"
)

//go:embed page
var pageFiles embed.FS

// pageScripts run as one script, in this order.
var pageScripts = []string{"dom.js", "model.js", "cards.js", "edges.js", "zoom.js", "panel.js", "page.js"}

// HTML returns a page that needs no other file and no network. Of each object it holds
// the name, the groups and the kapp annotations that a user wrote, and nothing else.
func HTML(g *graph.Graph, title string) (string, error) {
	// The encoder escapes "<", so nothing in the data can end its script element.
	data, err := json.Marshal(newPageData(g, title))
	if err != nil {
		return "", fmt.Errorf("encoding the graph: %w", err)
	}
	script, style := readPage(pageScripts...), readPage("page.css")
	policy := fmt.Sprintf("default-src 'none'; base-uri 'none'; script-src %s; style-src %s", hashSource(script), hashSource(style))
	return strings.NewReplacer("{{policy}}", policy, "{{style}}", style, "{{data}}", string(data), "{{script}}", script).Replace(readPage("page.html")), nil
}

// readPage joins files of the page.
func readPage(names ...string) string {
	var text strings.Builder
	for _, name := range names {
		content, _ := pageFiles.ReadFile("page/" + name) // They are embedded, so this cannot fail.
		text.Write(content)
	}
	// Browsers hash a script after normalising its line ends, which a checkout may have changed.
	return strings.ReplaceAll(text.String(), "\r", "")
}

func hashSource(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
