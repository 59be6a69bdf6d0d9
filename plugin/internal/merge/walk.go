package merge

import (
	"reflect"
	"slices"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/diff"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// merger walks one object, builds the merged values and notes each change. Its policy decides which value wins.
type merger struct {
	policy policy
	// dropped is Concessions.Dropped.
	dropped []string
	edits   []edit
	// maybeExcluded are the kept fields of a custom resource next to one that the write adds.
	// The server may refuse the two together.
	maybeExcluded []string
}

// edit is a reason for the object to change.
type edit struct {
	path diff.Path
	// certain is set when the server will store the change as it is written.
	certain bool
	// asked is set when the manifest itself calls for the change, so that the user must be told if it has no effect.
	asked bool
	drift bool
	// fromController is set when it restores the manifest's value over a controller's.
	fromController bool
	by             writer
}

// node is one field in all versions of the object. A nil value is an absent one.
type node struct {
	parent *node
	step   diff.Step
	shape  *shape
	owners owners

	wanted, earlier, live, planned any
}

// outcome is a field's value as the diff shows it and as the PUT sends it.
type outcome struct{ after, write any }

func kept(n *node) outcome { return outcome{n.live, n.live} }

func (m *merger) mergeObject(manifest *object.Object, earlier any, live *object.Object) (after, write *object.Object) {
	root := &node{
		shape: shapeOf(manifest.GroupVersionKind()), owners: m.policy.history.root,
		wanted: mergeable(asStored(manifest).Content), earlier: earlier, live: mergeable(live.Content), planned: m.policy.planned,
	}
	shown, written := m.mergeFields(root)
	for _, content := range []map[string]any{shown, written} {
		content["apiVersion"], content["kind"] = manifest.APIVersion(), manifest.Kind()
		content["metadata"] = withServerMetadata(object.Map(content, "metadata"), live.Map("metadata"))
	}
	return object.New(shown), object.New(written)
}

func (m *merger) merge(n *node) outcome {
	switch wanted := n.wanted.(type) {
	case nil:
		return m.unset(n)
	case map[string]any:
		if _, isMap := n.live.(map[string]any); isMap || n.live == nil {
			return m.mergeMap(n)
		}
	case []any:
		if _, isList := n.live.([]any); isList || n.live == nil {
			return m.mergeList(n, wanted)
		}
	}
	return m.mergeValue(n)
}

// mergeValue decides a value that the manifest sets as a whole.
func (m *merger) mergeValue(n *node) outcome {
	switch {
	case n.shape.covers(n.wanted, n.live):
		return kept(n)
	case m.policy.trustsLive(n) && n.live == nil:
		return outcome{write: n.wanted}
	case m.policy.trustsLive(n):
		return m.keepLive(n)
	}
	m.noteSet(n)
	return outcome{n.shape.normalize(n.wanted), n.wanted}
}

// keepLive keeps a value that the manifest sets otherwise. The user's rebase rules get the manifest's, so that they start afresh.
func (m *merger) keepLive(n *node) outcome {
	if m.policy.userRules && n.owners.ownedBy(us) {
		return outcome{n.live, n.wanted}
	}
	return kept(n)
}

func (m *merger) mergeMap(n *node) outcome {
	after, write := m.mergeFields(n)
	switch {
	case len(after) > 0:
	case n.shape.form == dictionary && !object.Equal(n.live, after):
		return outcome{write: write}
	case n.live == nil && (m.policy.trustsLive(n) || n.shape.covers(n.wanted, nil)):
		return outcome{write: write}
	case n.live == nil:
		m.noteSet(n)
	}
	return outcome{after, write}
}

// mergeFields merges a map key by key.
func (m *merger) mergeFields(n *node) (after, write map[string]any) {
	wanted, _ := n.wanted.(map[string]any)
	live, _ := n.live.(map[string]any)
	after, write = make(map[string]any, len(live)), make(map[string]any, len(live))
	visit := func(key string) {
		result := m.merge(n.field(key))
		// An explicit null means something in a custom resource, so it is passed on.
		if result.after != nil || isNull(live, key) {
			after[key] = result.after
		}
		if result.write != nil || isNull(live, key) || isNull(wanted, key) {
			write[key] = result.write
		}
	}
	for key := range wanted {
		visit(key)
	}
	for key := range live {
		if _, visited := wanted[key]; !visited {
			visit(key)
		}
	}
	followSiblings(n.shape.typeName, wanted, live, after, write)
	m.dropExcluded(n, after, write)
	return after, write
}

// noteSet records that a field gets the manifest's value.
func (m *merger) noteSet(n *node) {
	rewritten := n.live != nil && (m.policy.seemsMutated(n) || n.shape.covers(n.wanted, n.live))
	e := edit{path: n.path(), asked: !rewritten && !isZero(n.wanted)}
	other, taken := n.owners.within(manual, controller)
	switch earlier := n.earlier.(type) {
	case unknown:
		e.certain = n.parent.shape.form == dictionary && n.live == nil
		e.drift = m.policy.history.adopted && (taken && other.time >= m.policy.history.lastDeploy || earlier.present && n.live == nil)
	default:
		e.certain = !n.asEarlier()
		e.drift = m.policy.history.adopted && earlier != nil && (taken || n.live == nil) && (!e.certain || !n.shape.covers(earlier, n.live))
	}
	if e.drift {
		e.by, e.fromController = other, other.role == controller && !isManualTool(other.name)
	}
	m.edits = append(m.edits, e)
}

func (n *node) field(key string) *node {
	child := &node{parent: n, step: diff.Step{Key: key}, shape: n.shape.field(key), owners: n.owners.field(key)}
	if wanted, isMap := n.wanted.(map[string]any); isMap {
		child.wanted = n.shape.valueIn(wanted, key)
	}
	switch earlier := n.earlier.(type) {
	case map[string]any:
		child.earlier = n.shape.valueIn(earlier, key)
	case unknown:
		child.earlier = unknown{}
	}
	live, _ := n.live.(map[string]any)
	planned, _ := n.planned.(map[string]any)
	child.live, child.planned = live[key], planned[key]
	return child
}

func (n *node) path() diff.Path {
	var path diff.Path
	for ; n.parent != nil; n = n.parent {
		path = append(path, n.step)
	}
	slices.Reverse(path)
	return path
}

// is reports whether the node is at a path of map keys.
func (n *node) is(keys ...string) bool {
	for _, key := range slices.Backward(keys) {
		if n.parent == nil || n.step.Item || n.step.Key != key {
			return false
		}
		n = n.parent
	}
	return n.parent == nil
}

// asEarlier reports whether the manifest has not changed the field.
func (n *node) asEarlier() bool { return n.earlier != nil && n.shape.same(n.wanted, n.earlier) }

// wasSet reports whether the earlier manifest is known to have set the field.
func (n *node) wasSet() bool { return n.earlier != nil && !n.unrecorded() }

// unrecorded reports whether nothing is known of the field in the earlier manifest.
func (n *node) unrecorded() bool { return n.earlier == unknown{} }

func isNull(fields map[string]any, key string) bool {
	value, found := fields[key]
	return found && value == nil
}

// isZero reports whether a value is one that servers commonly leave out.
func isZero(value any) bool {
	content := reflect.ValueOf(value)
	return content.IsZero() || (content.Kind() == reflect.Map || content.Kind() == reflect.Slice) && content.Len() == 0
}
