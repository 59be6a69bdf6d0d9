package admit

import (
	"maps"
	"slices"
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
	"github.com/kubectlkapp/kubectl-kapp/shared/record"
)

// generatedAlphabet is what the API server draws the suffix of a generateName from.
const generatedAlphabet = "bcdfghjklmnpqrstvwxz2456789"

// appLabel accepts nil, as do isOwned and isRecord, since a create has no old object.
func appLabel(o *object.Object) (string, bool) {
	if o == nil {
		return "", false
	}
	return o.Label(object.LabelApp)
}

// isOwned reports whether a deploy of the object's app would prune it.
func isOwned(o *object.Object) bool {
	_, labelled := appLabel(o)
	return labelled && o.HasOwnIdentity()
}

// isCopy recognises an object that inherited its metadata. It ignores who made
// the object: controllers' names vary by cluster, and people make copies too.
func isCopy(o *object.Object) bool {
	controlled := slices.ContainsFunc(o.Owners(), func(owner object.Owner) bool { return owner.Controller })
	return !o.HasOwnIdentity() && (controlled || o.HasAnnotation(object.AnnotationIdentity))
}

func isRecord(o *object.Object) bool {
	return o != nil && o.Is(object.ConfigMap) && o.HasLabel(object.LabelIsApp)
}

// isRecordable is false for the values of "label:" apps, so that nobody can claim such an app by making a record for it.
func isRecordable(value string) bool { return value != "" && strings.Trim(value, "0123456789") == "" }

func (r Request) byAutomation() bool { return strings.HasPrefix(r.User.Username, "system:") }

// generated recognises a generated name by its shape, since the API server fills it in before it calls us.
func (r Request) generated() bool {
	prefix := r.Object.GenerateName()
	if r.Old != nil || prefix == "" {
		return false
	}
	suffix, prefixed := strings.CutPrefix(r.Object.Name(), object.KeptPrefix(prefix))
	return prefixed && len(suffix) == object.SuffixLength && strings.Trim(suffix, generatedAlphabet) == ""
}

func (r Request) updatesDeployment() bool { return r.Old != nil && r.Object.Is(object.Deployment) }

func (r Request) keepsLabel() bool {
	value, labelled := appLabel(r.Object)
	oldValue, wasLabelled := appLabel(r.Old)
	return value == oldValue && labelled == wasLabelled
}

// changesObject repeats the last matchCondition of the webhook configuration, which the API server may not have evaluated.
func (r Request) changesObject() bool {
	now, was := watchedAnnotations(r.Object), watchedAnnotations(r.Old)
	return !maps.Equal(now, was) || len(now) > 0 && !r.keepsLabel()
}

func watchedAnnotations(o *object.Object) map[string]string {
	if o == nil {
		return nil
	}
	annotations := o.Annotations()
	maps.DeleteFunc(annotations, func(key, _ string) bool {
		switch key {
		case object.AnnotationIdentity, object.AnnotationOptionalGroups,
			object.AnnotationVersioned, object.AnnotationExists, object.AnnotationNoop,
			object.AnnotationHook, object.AnnotationHookWeight, object.AnnotationHookDeletePolicy:
			return false
		}
		return !strings.HasPrefix(key, object.Prefix+"change-")
	})
	return annotations
}

func (r Request) changesRecord() bool {
	return isRecord(r.Object) && (r.changesData(record.KeySpec) || r.changesData(record.KeySummary))
}

func (r Request) changesData(key string) bool {
	return !isRecord(r.Old) || r.Object.Text("data", key) != r.Old.Text("data", key)
}
