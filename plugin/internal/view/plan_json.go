package view

import (
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/diff"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/hook"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/plan"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/risk"
)

// planVersion is the version of the JSON plan. Adding a key does not change it.
const planVersion = 1

// jsonPlan is the JSON form of one app's plan. It stands alone, or in a list.
type jsonPlan struct {
	Version       int               `json:"version"`
	App           string            `json:"app"`
	Namespace     string            `json:"namespace"`
	Cluster       string            `json:"cluster,omitempty"`
	Summary       map[plan.Op]int   `json:"summary"`
	Risks         map[risk.Risk]int `json:"risks"`
	Changes       []jsonChange      `json:"changes"`
	SharedChanges []jsonShared      `json:"sharedChanges"`
	Remarks       []string          `json:"remarks"`
}

type jsonChange struct {
	Op         plan.Op       `json:"op"`
	Strategy   plan.Strategy `json:"strategy,omitempty"`
	Wait       plan.Wait     `json:"wait"`
	Hook       hook.Event    `json:"hook,omitempty"`
	APIVersion string        `json:"apiVersion"`
	Kind       string        `json:"kind"`
	Namespace  string        `json:"namespace,omitempty"`
	Name       string        `json:"name"`
	Risks      []risk.Risk   `json:"risks"`
	Fields     []jsonField   `json:"fields"`
	// Object is the result of a create or update.
	Object map[string]any `json:"object,omitempty"`
}

type jsonField struct {
	Path   string `json:"path"`
	Change string `json:"change"`
	Before any    `json:"before"`
	After  any    `json:"after"`
}

type jsonShared struct {
	Count  int         `json:"count"`
	Fields []jsonField `json:"fields"`
	// Changes are indexes into the document's.
	Changes []int `json:"changes"`
}

// jsonDocument returns the plan's operations, risks and changed fields, in the plan's order.
func (p appPlan) jsonDocument() jsonPlan {
	changes := assess(p.Plan)
	document := jsonPlan{
		Version: planVersion, App: p.App, Namespace: p.Namespace, Cluster: p.Cluster,
		Summary: map[plan.Op]int{plan.Create: 0, plan.Update: 0, plan.Delete: 0, plan.Exists: 0, plan.Noop: 0},
		Risks:   countRisks(changes), Changes: []jsonChange{}, SharedChanges: []jsonShared{}, Remarks: []string{},
	}
	diffs := compare(changes, p.Masker)
	for _, change := range diffs.changes {
		o := change.Object()
		item := jsonChange{
			Op: change.Op, Strategy: change.Strategy, Wait: change.Wait, Hook: change.Event(),
			APIVersion: o.APIVersion(), Kind: o.Kind(), Namespace: o.Namespace(), Name: o.DisplayName(),
			Risks: change.risks, Fields: jsonFields(change.fields),
		}
		switch change.Op {
		case plan.Create:
			// A new version's diff is against the one before it, and has that one's name.
			item.Object = p.Masker.Mask(change.Desired).Content
		case plan.Update:
			item.Object = change.after.Content
		}
		document.Summary[change.Op]++
		document.Changes = append(document.Changes, item)
	}
	for _, shared := range diffs.shared {
		document.SharedChanges = append(document.SharedChanges, jsonShared{len(shared.In), jsonFields(shared.Fields), shared.In})
	}
	for _, r := range p.Remarks {
		document.Remarks = append(document.Remarks, r.String())
	}
	return document
}

func jsonFields(fields []diff.Field) []jsonField {
	list := make([]jsonField, len(fields))
	for i, field := range fields {
		list[i] = jsonField{field.Path, field.Kind.String(), field.Before, field.After}
	}
	return list
}
