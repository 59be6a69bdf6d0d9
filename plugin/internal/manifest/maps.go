package manifest

import (
	"go.yaml.in/yaml/v3"

	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// ParseMaps reads a file whose documents are maps of any keys, such as a chart's values.
// Each becomes the content of an object, which can then locate its fields.
func ParseMaps(file File) ([]*object.Object, check.Findings) {
	readers, stop := load([]File{file}, func(*reader) {})
	if stop != nil {
		return nil, stop
	}
	var documents []*object.Object
	var findings check.Findings
	for _, r := range readers {
		switch root := r.root; {
		case root == nil || isNull(root):
		case root.Kind != yaml.MappingNode:
			r.fail(CodeNotAnObject, root, "the document is not a map", "write each entry as key: value")
		default:
			documents = append(documents, r.rootMap())
		}
		findings = append(findings, r.findings.Sorted()...)
	}
	return documents, findings
}

// rootMap returns a loaded document that is a map, whatever its keys.
func (r *reader) rootMap() *object.Object {
	fields := locator{tree: func() *yaml.Node { return r.root }, offset: r.document.line - 1}
	return &object.Object{Content: r.mapping(r.root), Source: object.Source{Position: r.at(r.root), Fields: fields}}
}
