package config

import (
	"fmt"
	"maps"
	"strings"
	"sync"

	"carvel.dev/ytt/pkg/filepos"
	"carvel.dev/ytt/pkg/template"
	"carvel.dev/ytt/pkg/yamlmeta"
	"carvel.dev/ytt/pkg/yamltemplate"
	yttoverlay "carvel.dev/ytt/pkg/yttlibrary/overlay"
	"github.com/k14s/starlark-go/starlark"
	"github.com/k14s/starlark-go/syntax"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

const overlayFile = "overlay.yml"

// overlay is a rebase rule's ytt template.
//
// ytt would compile the template's program again for each object, and without
// guards. So ytt gets a two-line program instead, which calls launch with the
// functions that build the YAML. launch runs the program that was compiled here.
type overlay struct {
	script
	// running is held during a run, since the template holds the YAML as it is built.
	running sync.Mutex
}

func compileOverlay(text string, at object.Position) (*overlay, error) {
	o := &overlay{script: script{file: overlayFile, text: text, position: at}}
	return o, o.build(func() error {
		documents, err := yamlmeta.NewDocumentSetFromBytes([]byte(text), yamlmeta.DocSetOpts{AssociatedName: overlayFile})
		if err != nil {
			return err
		}
		o.template, err = yamltemplate.NewTemplate(overlayFile, yamltemplate.TemplateOpts{IgnoreUnknownComments: true}).Compile(documents)
		if err != nil {
			return err
		}
		code := o.template.Code()
		instructions, names := instructionsOf(code)
		if _, err := o.compile(names, func(file *syntax.File) { template.NewProgramAST(file, instructions).InsertTplCtxs() }); err != nil {
			return err
		}
		clear(code)
		for i, name := range names {
			names[i] = name + "=" + name
		}
		code[0].Instruction = instructions.NewCode(`load("launcher", "launch")`)
		code[1].Instruction = instructions.NewCode("launch(" + strings.Join(names, ", ") + ")")
		return nil
	})
}

// instructionsOf returns the functions by which a template's program builds its YAML.
// Their names share a prefix with the first that it calls.
func instructionsOf(code []template.Line) (*template.InstructionSet, []string) {
	prefix := strings.TrimSuffix(code[0].Instruction.Op().Name, "set_ctx_type")
	var names []string
	op := func(name string) template.InstructionOp {
		names = append(names, prefix+name)
		return template.InstructionOp{Name: prefix + name}
	}
	instructions := &template.InstructionSet{
		SetCtxType: op("set_ctx_type"), StartCtx: op("start_ctx"), EndCtx: op("end_ctx"),
		StartNodeAnnotation: op("start_node_annotation"), CollectNodeAnnotation: op("collect_node_annotation"),
		StartNode: op("start_node"), SetNode: op("set_node"), SetMapItemKey: op("set_map_item_key"),
	}
	return instructions, names
}

// apply returns the content of the working copy with the overlays applied.
func (o *overlay) apply(working, input, live *object.Object) (content map[string]any, err error) {
	existing := object.New(maps.Clone(live.Content))
	existing.Content["metadata"] = object.CopyMap(live.Map("metadata"))
	object.Remove(existing.Content, "metadata", "annotations", object.AnnotationIdentity)
	thread := o.newThread(toStruct(map[string]any{"existing": existing.Content, "new": input.Content, "_current": working.Content}))

	o.running.Lock()
	defer o.running.Unlock()
	g := newGuard(thread)
	err = g.run(func() error {
		documents, err := o.evaluate(g)
		if err == nil {
			content, err = overlaid(working.Content, documents, thread)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	if object.New(content).Key() != working.Key() {
		return nil, safeError("the overlay changed the object's kind, namespace or name")
	}
	return content, nil
}

func (o *overlay) evaluate(g *guard) ([]*yamlmeta.Document, error) {
	var failure error
	load := g.thread.Load
	launch := starlark.NewBuiltin("launch", func(thread *starlark.Thread, _ *starlark.Builtin, _ starlark.Tuple, instructions []starlark.Tuple) (starlark.Value, error) {
		predeclared := g.builtins()
		for _, pair := range instructions {
			name, _ := starlark.AsString(pair[0])
			predeclared[name] = pair[1]
		}
		thread.Load = load
		_, failure = o.program.Init(thread, predeclared)
		return starlark.None, failure
	})
	g.thread.Load = func(*starlark.Thread, string) (starlark.StringDict, error) {
		return starlark.StringDict{"launch": launch}, nil
	}
	_, result, err := o.template.Eval(g.thread, template.NewNoopCompiledTemplateLoader(o.template))
	if failure != nil {
		return nil, failure
	}
	if err != nil {
		return nil, err
	}
	return result.(*yamlmeta.DocumentSet).Items, nil
}

// overlaid applies the documents that are overlays to the content and to the other documents, as ytt does.
func overlaid(content map[string]any, documents []*yamlmeta.Document, thread *starlark.Thread) (map[string]any, error) {
	base := &yamlmeta.DocumentSet{Items: []*yamlmeta.Document{
		{Value: yamlmeta.NewASTFromInterface(toOrdered(content)), Position: filepos.NewUnknownPosition()},
	}}
	var overlays []*yamlmeta.Document
	for _, document := range documents {
		if template.NewAnnotations(document).Has(yttoverlay.AnnotationMatch) {
			overlays = append(overlays, document)
		} else if !document.IsEmpty() {
			base.Items = append(base.Items, document)
		}
	}
	sets := []*yamlmeta.DocumentSet{base}
	for _, document := range overlays {
		result, err := yttoverlay.Op{Left: sets, Right: &yamlmeta.DocumentSet{Items: []*yamlmeta.Document{document}}, Thread: thread}.Apply()
		if err != nil {
			return nil, err
		}
		sets = result.([]*yamlmeta.DocumentSet)
	}
	var results []*yamlmeta.Document
	for _, set := range sets {
		results = append(results, set.Items...)
	}
	if len(results) != 1 {
		return nil, safeError(fmt.Sprintf("one document must result, but there are %d; annotate each with #@overlay/match", len(results)))
	}
	value, err := fromOrdered(results[0].AsInterface())
	content, _ = value.(map[string]any)
	return content, err
}
