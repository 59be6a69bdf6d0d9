package diagram

import (
	"crypto/sha256"
	_ "embed" // for the page's parts
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/shared/graph"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

var (
	//go:embed page/page.html
	pageMarkup string
	//go:embed page/page.css
	pageStyle string
	//go:embed page/layout.js
	layoutScript string
	//go:embed page/page.js
	pageScript string
)

// pageData is all of the page that comes from the user. The script shows it as text nodes only.
type pageData struct {
	Title   string       `json:"title"`
	Nodes   []pageNode   `json:"nodes"`
	Joins   []pageJoin   `json:"joins"`
	Reasons []pageReason `json:"reasons"`
}

type pageNode struct {
	Name        string `json:"name"`
	Namespace   string `json:"namespace"`
	Description string `json:"description"`
	Position    string `json:"position"`
	Delete      bool   `json:"delete"`
	Level       int    `json:"level"`
	// Fold is the collapsible group in which the node is drawn.
	Fold        string   `json:"fold"`
	Groups      []string `json:"groups"`
	Annotations []string `json:"annotations"`
}

// pageJoin puts Earlier, and all that the Previous join waits for, before Later.
type pageJoin struct {
	Earlier  []pageEnd `json:"earlier"`
	Later    []pageEnd `json:"later"`
	Previous int       `json:"previous"` // -1 for none
}

// pageEnd is a node, and an index into the reasons or -1.
type pageEnd [2]int

type pageReason struct {
	Text       string       `json:"text"`
	Origin     graph.Origin `json:"origin"`
	Annotation string       `json:"annotation"`
	Position   string       `json:"position"`
}

// HTML returns a page that needs no other file and no network. Of each object it holds
// the name, the groups and the kapp annotations that a user wrote, and nothing else.
func HTML(g *graph.Graph, title string) (string, error) {
	// The encoder escapes "<", so nothing in the data can end its script element.
	data, err := json.Marshal(newPageData(g, title))
	if err != nil {
		return "", fmt.Errorf("encoding the graph: %w", err)
	}
	// Browsers hash a script after normalising its line ends, which a checkout may have changed.
	script, style := strings.ReplaceAll(layoutScript+pageScript, "\r", ""), strings.ReplaceAll(pageStyle, "\r", "")
	policy := fmt.Sprintf("default-src 'none'; base-uri 'none'; script-src %s; style-src %s", hashSource(script), hashSource(style))
	return strings.NewReplacer("{{policy}}", policy, "{{style}}", style, "{{data}}", string(data), "{{script}}", script).Replace(pageMarkup), nil
}

func hashSource(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

func newPageData(g *graph.Graph, title string) pageData {
	m := newModel(g)
	data := pageData{Title: printable(title), Nodes: []pageNode{}, Joins: []pageJoin{}, Reasons: []pageReason{}}
	for i, node := range m.nodes {
		data.Nodes = append(data.Nodes, newPageNode(node, m.level[i], g.Groups(i)))
	}

	indexes := map[pageReason]int{}
	index := func(reason *graph.Reason) int {
		if reason == nil {
			return -1
		}
		shown := pageReason{printable(reason.Text), reason.Origin, printable(reason.Annotation), printable(reason.Position().String())}
		if _, known := indexes[shown]; !known {
			indexes[shown] = len(data.Reasons)
			data.Reasons = append(data.Reasons, shown)
		}
		return indexes[shown]
	}
	for vertex := len(m.nodes); vertex < len(m.in); vertex++ {
		join := pageJoin{Previous: -1}
		for _, edge := range m.in[vertex] {
			if m.isJoin(edge.From) {
				join.Previous = edge.From - len(m.nodes)
			} else {
				join.Earlier = append(join.Earlier, pageEnd{edge.From, index(edge.Reason)})
			}
		}
		for _, edge := range m.out[vertex] {
			if !m.isJoin(edge.To) {
				join.Later = append(join.Later, pageEnd{edge.To, index(edge.Reason)})
			}
		}
		data.Joins = append(data.Joins, join)
	}
	return data
}

func newPageNode(node graph.Node, level int, groups []string) pageNode {
	o := node.Object
	shown := pageNode{
		Name: shortName(node), Namespace: printable(o.Namespace()),
		Description: describe(node), Position: printable(o.Source.String()),
		Delete: node.Action == graph.Delete, Level: level,
		Fold: printable(o.Kind()), Groups: []string{}, Annotations: []string{},
	}
	if own := slices.IndexFunc(groups, func(group string) bool { return !strings.HasPrefix(group, graph.BuiltInPrefix) }); own >= 0 {
		shown.Fold = printable(groups[own])
	}
	for _, group := range groups {
		shown.Groups = append(shown.Groups, printable(group))
	}
	// Other annotations, and our own bookkeeping, can hold a copy of a Secret.
	for key, value := range o.Annotations() {
		if strings.HasPrefix(key, object.Prefix) && !slices.Contains(object.Bookkeeping, key) {
			shown.Annotations = append(shown.Annotations, printable(key+": "+value))
		}
	}
	slices.Sort(shown.Annotations)
	return shown
}
