package manifest

import (
	"slices"
	"strconv"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// maxFindings bounds the errors, and the warnings, of one document.
const maxFindings = 100

// reader turns one document into objects.
type reader struct {
	document document
	marker   *marker
	// root is the parsed document, from load until build.
	root *yaml.Node
	// tree parses the document again, once, for the lines of fields.
	tree func() *yaml.Node

	anchors map[*yaml.Node]extent
	aliases int
	size    int

	objects  []*object.Object
	findings check.Findings
	errors   int
}

// typeMeta is the type of a typed List's items, which the API leaves out of them.
type typeMeta struct{ apiVersion, kind string }

func (r *reader) load() {
	var finding *check.Finding
	if r.root, finding = r.document.parse(); finding != nil {
		r.report(*finding)
	}
	if r.root != nil && !r.withinLimits() {
		r.root = nil
	}
	r.anchors = nil
}

// build makes the objects, if that is still to do.
func (r *reader) build() {
	root := r.root
	if r.root = nil; root == nil || isNull(root) || root.Kind == yaml.MappingNode && len(root.Content) == 0 {
		return
	}
	d := r.document
	r.tree = sync.OnceValue(func() *yaml.Node {
		tree, _ := d.parse()
		return tree
	})
	r.expand(root, nil, d.itemType)
}

// expand reads an object, a List or an array, found at a path of the document.
func (r *reader) expand(node *yaml.Node, path []string, implied typeMeta) {
	switch target := resolve(node); {
	case target.Kind == yaml.SequenceNode:
		for i, item := range target.Content {
			if r.hasTooManyErrors() {
				return
			}
			r.expand(item, append(slices.Clip(path), strconv.Itoa(i)), implied)
		}
	case r.document.dialect != Plain && isNull(target):
	case target.Kind != yaml.MappingNode:
		r.fail(CodeNotAnObject, node, "not a Kubernetes object", "expected a map with apiVersion, kind and metadata")
	case r.document.dialect == Plain && r.lacksSeparator(target):
	case isList(target):
		r.reportDuplicates(target)
		if _, items := field(target, "items"); !isNull(items) {
			r.expand(items, append(slices.Clip(path), "items"), typeOfItems(target))
		}
	default:
		errors := r.errors
		o := &object.Object{Content: r.mapping(target), Source: object.Source{
			Position: r.at(node),
			Document: r.document.number,
			Fields:   locator{tree: r.tree, path: path, offset: r.document.line - 1},
		}}
		if r.validate(o, implied); r.errors == errors {
			r.marker.mark(o)
			r.objects = append(r.objects, o)
		}
	}
}

// isList tells a List from an object that happens to have a field "items".
func isList(node *yaml.Node) bool {
	_, items := field(node, "items")
	if items == nil {
		return false
	}
	named := strings.HasSuffix(text(node, "kind"), "List")
	if items.Kind != yaml.SequenceNode {
		return named && isNull(items)
	}
	_, metadata := field(node, "metadata")
	return named || text(metadata, "name") == "" && text(metadata, "generateName") == ""
}

func typeOfItems(list *yaml.Node) typeMeta {
	if kind, typed := strings.CutSuffix(text(list, "kind"), "List"); typed && kind != "" {
		return typeMeta{apiVersion: text(list, "apiVersion"), kind: kind}
	}
	return typeMeta{}
}

func (r *reader) at(node *yaml.Node) object.Position { return r.document.position(node.Line) }

func (r *reader) fail(code check.Code, node *yaml.Node, message, remedy string) {
	r.report(failure(code, r.at(node), message, remedy))
}

// report records a finding once, however many aliases lead to it.
func (r *reader) report(finding check.Finding) {
	count := len(r.findings)
	if finding.Severity == check.Error {
		count = r.errors
		r.errors++
	}
	if count < maxFindings && !slices.Contains(r.findings, finding) {
		r.findings = append(r.findings, finding)
	}
}

func (r *reader) hasTooManyErrors() bool { return r.errors > maxErrors }
