package merge

import (
	"slices"
	"strings"
	"time"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// role is what a field manager's writes mean to a deploy.
type role int

const (
	// us wrote the earlier manifest, and so also owns the defaults that came with it.
	us role = iota
	// creator made the object, or restored it from a backup, and owns what our writes have not changed.
	creator
	// applier wrote the earlier manifest by server-side apply, and owns no defaults.
	applier
	// manual is a tool that a person edits with.
	manual
	controller
)

// writer is an entry of managedFields.
type writer struct {
	name string
	// time is in RFC 3339 and UTC, so it sorts as text.
	time string
	role role
}

func (w writer) when() time.Time {
	parsed, _ := time.Parse(time.RFC3339, w.time)
	return parsed
}

// history is what an object says about the earlier writes to it.
type history struct {
	root   owners
	digest digest
	// adopted is set once we or kapp have written the object.
	adopted bool
	// lastDeploy is when the earlier manifest was written.
	lastDeploy string
	// rolledBack is set when another writer has put an older record of the manifest
	// on the object, as kubectl rollout undo does. We may have set more than it says.
	rolledBack bool
}

func readHistory(live *object.Object) history {
	h := history{digest: storedDigest(live)}
	entries := live.Maps("metadata", "managedFields")
	h.adopted = slices.ContainsFunc(entries, func(entry map[string]any) bool {
		return isOurName(object.Text(entry, "manager")) || wroteIdentity(entry)
	})
	for _, entry := range entries {
		w := writer{name: object.Text(entry, "manager"), time: object.Text(entry, "time"), role: h.roleOf(entry, live)}
		if w.role == us {
			h.lastDeploy = max(h.lastDeploy, w.time)
		}
		if fields := object.Map(entry, "fieldsV1"); len(fields) > 0 {
			h.root.all = append(h.root.all, owner{w, fields})
		}
	}
	other, found := h.root.field("metadata").field("annotations").field(object.AnnotationOriginal).owner(manual, controller)
	h.rolledBack = found && other.time >= h.lastDeploy
	return h
}

// isOurName also knows kapp, which writes under the name of its file, such as kapp-linux-amd64.
func isOurName(manager string) bool {
	words := strings.FieldsFunc(strings.ToLower(manager), func(r rune) bool { return r < 'a' || r > 'z' })
	return slices.Contains(words, "kapp") && !slices.Contains(words, "controller")
}

// wroteIdentity recognises kapp under any other name, by the annotation that it wrote. A restore from a backup looks the same.
func wroteIdentity(entry map[string]any) bool {
	annotations := object.Map(entry, "fieldsV1", "f:metadata", "f:annotations")
	return annotations["f:"+object.AnnotationIdentity] != nil && !isManualTool(object.Text(entry, "manager"))
}

// isManualTool reports whether a manager is a tool that people edit with: kubectl, a console or a generic client.
func isManualTool(manager string) bool {
	name := strings.TrimSuffix(strings.ToLower(manager), ".exe")
	switch name {
	case "mozilla", "googlecloudconsole", "dashboard", "dashboard-api", "headlamp", "k9s", "lens", "openlens", "freelens",
		"oc", "node-fetch", "curl", "wget", "httpie", "postmanruntime":
		return true
	}
	return strings.HasPrefix(name, "kubectl")
}

func (h history) roleOf(entry map[string]any, live *object.Object) role {
	name := object.Text(entry, "manager")
	switch {
	case object.Text(entry, "subresource") != "":
		return controller
	case isOurName(name):
		return us
	case wroteIdentity(entry):
		return creator
	case !isManualTool(name):
		return controller
	case object.Text(entry, "operation") == "Apply" && !h.adopted:
		return applier
	case name == "kubectl-client-side-apply":
		// Adoption removes kubectl's annotation, so if it is there again, kubectl has applied since.
		if h.adopted != live.HasAnnotation(object.AnnotationLastApplied) {
			return us
		}
	case name == "kubectl-create" || name == "kubectl-run" || name == "kubectl-expose":
		if h.adopted {
			return creator
		}
	}
	return manual
}

// controllerWroteContent reports whether a controller owns anything beside metadata and status.
func (h history) controllerWroteContent() bool {
	for _, entry := range h.root.all {
		for key := range entry.fields {
			if entry.role == controller && key != "f:metadata" && key != "f:status" {
				return true
			}
		}
	}
	return false
}
