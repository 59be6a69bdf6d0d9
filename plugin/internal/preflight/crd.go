package preflight

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// The names of CRDUpgradeSafety's parts, which its messages give.
const (
	noScopeChange          = "NoScopeChange"
	noStoredVersionRemoved = "NoStoredVersionRemoved"
	noExistingFieldRemoved = "NoExistingFieldRemoved"
	changeValidator        = "ChangeValidator"
)

func checkCRDUpgrades(writes []Write) error {
	var lines []string
	for _, w := range writes {
		if w.stores() && w.Live != nil && w.Object.Is(object.CustomResourceDefinition) {
			lines = append(lines, unsafeChanges(w.Live, w.Object)...)
		}
	}
	if len(lines) > 0 {
		return errors.New("validation for safe CRD upgrades failed\n" + strings.Join(lines, "\n"))
	}
	return nil
}

// upgrade collects what is unsafe about one CRD's change.
type upgrade struct {
	crd   string
	lines []string
}

// unsafeChanges returns a line for each change that could make stored objects unreadable or invalid.
func unsafeChanges(live, wanted *object.Object) []string {
	fatal, others := CRDUpgrade(live, wanted)
	return append(fatal, others...)
}

// CRDUpgrade splits those lines into the changes of scope or stored versions, and the changes of schemas.
func CRDUpgrade(live, wanted *object.Object) (fatal, others []string) {
	u := &upgrade{crd: wanted.Name()}
	if before, after := live.Text("spec", "scope"), wanted.Text("spec", "scope"); before != after {
		u.refuse(noScopeChange, "scope changed from %q to %q", before, after)
	}
	before, after := schemasOf(live), schemasOf(wanted)
	for _, stored := range object.Strings(live.Content, "status", "storedVersions") {
		if _, kept := after[stored]; !kept {
			u.refuse(noStoredVersionRemoved, "stored version %q removed", stored)
		}
	}
	fatal, u.lines = u.lines, nil
	for _, version := range slices.Sorted(maps.Keys(before)) {
		if schema, kept := after[version]; kept {
			u.compare(version, "^", before[version], schema)
		}
	}
	return fatal, u.lines
}

func schemasOf(crd *object.Object) map[string]map[string]any {
	schemas := map[string]map[string]any{}
	for _, version := range crd.Maps("spec", "versions") {
		schemas[object.Text(version, "name")] = object.Map(version, "schema", "openAPIV3Schema")
	}
	return schemas
}

func (u *upgrade) refuse(part, format string, args ...any) {
	u.lines = append(u.lines, fmt.Sprintf("CustomResourceDefinition %s failed upgrade safety validation. %q validation failed: %s",
		u.crd, part, fmt.Sprintf(format, args...)))
}

// compare checks a field that exists, and the fields within it.
func (u *upgrade) compare(version, field string, before, after map[string]any) {
	var unknown []string
	for _, keyword := range sets.List(sets.KeySet(before).Union(sets.KeySet(after))) {
		old, now := object.Map(before, keyword), object.Map(after, keyword)
		switch {
		case keyword == "properties":
			for _, name := range slices.Sorted(maps.Keys(old)) {
				u.compareChild(version, field+"."+name, object.Map(old, name), object.Map(now, name))
			}
		case (keyword == "items" || keyword == "additionalProperties") && old != nil:
			u.compareChild(version, field+"[*]", old, now)
		default:
			detail, understood := unsafeChange(keyword, before[keyword], after[keyword])
			if !understood {
				unknown = append(unknown, keyword)
			} else if detail != "" {
				u.refuse(changeValidator, "version %q, field %q: %s", version, field, detail)
			}
		}
	}
	if len(unknown) > 0 {
		u.refuse(changeValidator, "version %q, field %q has unknown change, refusing to determine that change is safe (%s)",
			version, field, strings.Join(unknown, ", "))
	}
}

func (u *upgrade) compareChild(version, field string, before, after map[string]any) {
	if after == nil {
		u.refuse(noExistingFieldRemoved, "crd/%s version/%s field/%s may not be removed", u.crd, version, field)
		return
	}
	u.compare(version, field, before, after)
}
