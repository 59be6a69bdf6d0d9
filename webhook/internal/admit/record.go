package admit

import (
	"context"
	"fmt"
	"slices"

	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/graph"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
	"github.com/kubectlkapp/kubectl-kapp/shared/record"
)

// ReadRecord is record.Decode for the two keys that concern the webhook.
func ReadRecord(data map[string]string) (*record.Record, error) {
	wanted := map[string]string{record.KeySpec: data[record.KeySpec]}
	if summary, found := data[record.KeySummary]; found {
		wanted[record.KeySummary] = summary
	}
	return record.Decode(wanted)
}

// HeldValue returns the value of the app label that a record holds, or "". r may be nil.
func HeldValue(r *record.Record) string {
	if r == nil || r.Spec.LabelKey != object.LabelApp {
		return ""
	}
	return r.Spec.LabelValue
}

// checkRecord checks a write to an app's record.
func (c *checker) checkRecord(ctx context.Context) (check.Findings, error) {
	now, err := ReadRecord(object.StringMap(c.Object.Content, "data"))
	var findings check.Findings
	if err != nil && (now == nil || c.changesData(record.KeySummary)) {
		findings = check.Findings{{
			Code: CodeUnreadableRecord, Severity: check.Warning,
			Message: fmt.Sprintf("The app record %s cannot be checked: %v", c.Object, err),
			Remedy:  "if a newer kubectl kapp wrote it, upgrade the webhook",
		}}
	}
	if now == nil {
		return findings, nil
	}

	var was *record.Record
	if isRecord(c.Old) {
		was, _ = ReadRecord(object.StringMap(c.Old.Content, "data")) // Its problems were reported when it was written.
	}
	if value := HeldValue(now); value != HeldValue(was) {
		taken, err := c.checkLabelValue(ctx, value)
		if err != nil {
			return nil, err
		}
		findings = append(findings, taken...)
	}

	var oldSummary *graph.Summary
	if was != nil {
		oldSummary = was.Summary
	}
	ordering := check.Summary(now.Summary, oldSummary)
	if !isRecord(c.Old) && !now.Spec.LastChange.IsOpen() {
		// No deploy is starting: this is a rename or a restore.
		ordering = ordering.WithSeverity(check.Warning)
	}
	return append(findings, ordering...), nil
}

// checkLabelValue denies a record that takes the label value of another app, unless the user may update that app.
func (c *checker) checkLabelValue(ctx context.Context, value string) (check.Findings, error) {
	holders, err := c.holders(value)
	others := slices.DeleteFunc(slices.Clone(holders), func(app App) bool {
		return app.Namespace == c.Object.Namespace() && app.Name == c.Object.Name()
	})
	if err != nil || len(others) == 0 {
		return nil, err
	}
	if allowed, err := c.authorised(ctx, others); allowed || err != nil {
		return nil, err
	}
	return c.refusal(CodeDuplicateRecord, others[0],
		fmt.Sprintf("The app record %s would claim the objects of %s", c.Object, others[0]),
		"let a deploy make a new record, with a label value of its own"), nil
}
