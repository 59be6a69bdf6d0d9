package graph

import (
	"slices"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// hosts are the cluster's nodes that a pod may run on: those that meet every requirement of any one term.
type hosts [][]requirement

// requirement is a NodeSelectorRequirement.
type requirement struct {
	key, operator string
	values        []string
}

// hostsOf reads a pod spec's nodeName, nodeSelector and required node affinity.
func hostsOf(pod map[string]any) hosts {
	var common []requirement
	if name := object.Text(pod, "nodeName"); name != "" {
		common = append(common, requirement{"metadata.name", "In", []string{name}})
	}
	for key, value := range object.StringMap(pod, "nodeSelector") {
		common = append(common, requirement{key, "In", []string{value}})
	}
	var terms hosts
	for _, written := range object.Maps(pod, "affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution", "nodeSelectorTerms") {
		term := slices.Clone(common)
		for _, r := range append(object.Maps(written, "matchExpressions"), object.Maps(written, "matchFields")...) {
			term = append(term, requirement{object.Text(r, "key"), object.Text(r, "operator"), object.Strings(r, "values")})
		}
		terms = append(terms, term)
	}
	if terms == nil {
		return hosts{common}
	}
	return terms
}

// disjoint reports whether no host can be in both, whatever hosts the cluster has.
func (h hosts) disjoint(other hosts) bool {
	for _, term := range h {
		for _, otherTerm := range other {
			if !contradict(term, otherTerm) {
				return false
			}
		}
	}
	return len(h) > 0 && len(other) > 0
}

func contradict(term, other []requirement) bool {
	return slices.ContainsFunc(term, func(a requirement) bool {
		return slices.ContainsFunc(other, func(b requirement) bool { return a.key == b.key && (a.rulesOut(b) || b.rulesOut(a)) })
	})
}

// rulesOut reports whether a label that meets r cannot meet other.
func (r requirement) rulesOut(other requirement) bool {
	if other.operator == "DoesNotExist" {
		return r.operator == "In" || r.operator == "Exists"
	}
	return r.operator == "In" && !slices.ContainsFunc(r.values, other.allows)
}

func (r requirement) allows(value string) bool {
	switch r.operator {
	case "In":
		return slices.Contains(r.values, value)
	case "NotIn":
		return !slices.Contains(r.values, value)
	}
	return true
}
