package app

import (
	"encoding/json"
	"slices"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

const (
	// annotationAppliedPlans is on the record, and holds appliedPlans.
	annotationAppliedPlans = object.Prefix + "applied-plans"
	appliedPlansVersion    = 1
	// plansRemembered matters only for plans without changes: any other makes the earlier ones stale.
	plansRemembered = 50
)

type appliedPlans struct {
	Version int      `json:"version"`
	IDs     []string `json:"ids"`
}

func plansAppliedTo(cm *object.Object) []string {
	var applied appliedPlans
	text, _ := cm.Annotation(annotationAppliedPlans)
	if json.Unmarshal([]byte(text), &applied) != nil || applied.Version != appliedPlansVersion {
		return nil
	}
	return applied.IDs
}

// rememberPlan marks a record that is about to be written.
func rememberPlan(cm *object.Object, id string) {
	if id == "" {
		return
	}
	ids := append(plansAppliedTo(cm), id)
	text, _ := json.Marshal(appliedPlans{appliedPlansVersion, ids[max(len(ids)-plansRemembered, 0):]}) // Strings always encode.
	cm.SetAnnotation(annotationAppliedPlans, string(text))
}

// HasApplied reports whether a saved plan has been run on the app, with whatever outcome.
func (h History) HasApplied(planID string) bool {
	return h.app.stored != nil && slices.Contains(plansAppliedTo(h.app.stored), planID)
}
