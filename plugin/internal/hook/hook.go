// Package hook reads the three spellings of hooks, ours, Helm's and Argo CD's, into one form, and puts them in order.
package hook

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/fold"
	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Mode is --hooks. It says which other tool's annotations hold. Our own always do.
type Mode string

// The modes. Without one, other tools' hooks are ordinary objects, but for those that no deploy is meant to create.
const (
	Helm Mode = "helm"
	Argo Mode = "argo"
	None Mode = "none"
)

// Runs reports whether another tool's hooks run.
func (m Mode) Runs() bool { return m == Helm || m == Argo }

const (
	helmPrefix = "helm.sh/"
	argoPrefix = "argocd.argoproj.io/"
)

// Hook is a manifest that is written only at some events.
type Hook struct {
	Manifest *object.Object
	Events   []Event
	Weight   int
	// These are its delete policy.
	DeleteBefore, DeleteOnSuccess, DeleteOnFailure bool
	// LogOnSuccess asks for its pods' logs even if it succeeds.
	LogOnSuccess bool
	// Argo hooks of one wave run together, are awaited whatever their kind, and stay until the whole run has succeeded.
	Argo bool
}

// At reports whether the hook runs at any of the events.
func (h Hook) At(events ...Event) bool {
	return slices.ContainsFunc(h.Events, func(event Event) bool { return slices.Contains(events, event) })
}

// Split takes the hooks out of some manifests. It drops those that the mode's tool would never create, with a warning where that may surprise.
func Split(manifests []*object.Object, mode Mode) (ordinary []*object.Object, hooks []Hook, findings check.Findings) {
	hasArgoHooks := mode == Argo && slices.ContainsFunc(manifests, func(o *object.Object) bool { return len(Read(o, Argo).Events) > 0 && prefixOf(o, Argo) == argoPrefix })
	for _, manifest := range manifests {
		prefix, h := prefixOf(manifest, mode), Read(manifest, mode)
		var dropped string
		switch {
		case prefix == "":
			ordinary = append(ordinary, manifest)
		case prefix == helmPrefix && hasArgoHooks:
			dropped = "Helm's hooks are ignored where there are Argo CD's"
		case len(h.Events) > 0 || prefix == object.Prefix:
			hooks = append(hooks, h)
		case !slices.Contains(words(manifest, prefix+"hook"), "skip"):
			dropped = fmt.Sprintf("its %shook, %q, names an event that does not exist", prefix, strings.Join(words(manifest, prefix+"hook"), ","))
		}
		if dropped != "" {
			findings = append(findings, check.Finding{
				Code: check.CodeHook, Severity: check.Warning, Position: manifest.LocateAnnotation(prefix + "hook"),
				Message: fmt.Sprintf("Leaving out %s: %s", fold.Name(manifest), dropped),
			})
		}
	}
	return ordinary, hooks, findings
}

// prefixOf returns the prefix of the annotations that make a manifest a hook, or "".
func prefixOf(manifest *object.Object, mode Mode) string {
	switch {
	case manifest.HasAnnotation(object.AnnotationHook):
		return object.Prefix
	case manifest.HasAnnotation(object.AnnotationChartCRD):
		// Helm reads no hooks from crds/.
	case mode == Argo && manifest.HasAnnotation(argoPrefix+"hook"):
		return argoPrefix
	case mode.Runs() && manifest.HasAnnotation(helmPrefix+"hook"):
		return helmPrefix
	}
	return ""
}

// Read returns a manifest as a hook. It has no events if it is none, or if it names one that does not exist.
func Read(manifest *object.Object, mode Mode) Hook {
	prefix := prefixOf(manifest, mode)
	h := Hook{Manifest: manifest, Argo: prefix == argoPrefix, Weight: number(manifest, prefix+"hook-weight")}
	if prefix == "" {
		return h
	}
	if h.Argo {
		h.Weight = Wave(manifest)
	}
	for _, word := range words(manifest, prefix+"hook") {
		events := eventsOf(word, prefix)
		if events == nil {
			return Hook{Manifest: manifest}
		}
		h.Events = append(h.Events, events...)
	}
	// Argo CD's policies are Helm's, without the hyphens.
	policies := words(manifest, prefix+"hook-delete-policy")
	has := func(policy string) bool {
		return slices.Contains(policies, policy) || slices.Contains(policies, strings.ReplaceAll(policy, "-", ""))
	}
	h.DeleteBefore, h.DeleteOnSuccess, h.DeleteOnFailure = len(policies) == 0 || has("before-hook-creation"), has("hook-succeeded"), has("hook-failed")
	h.LogOnSuccess = slices.Contains(words(manifest, helmPrefix+"hook-output-log-policy"), "hook-succeeded")
	return h
}

// Manifests returns the manifests of some hooks.
func Manifests(hooks []Hook) []*object.Object {
	manifests := make([]*object.Object, len(hooks))
	for i, h := range hooks {
		manifests[i] = h.Manifest
	}
	return manifests
}

// Wave returns an object's sync wave in Argo CD.
func Wave(o *object.Object) int { return number(o, argoPrefix+"sync-wave") }

// HasSyncOption reports whether an object has one of Argo CD's sync options, such as "Prune=false".
func HasSyncOption(o *object.Object, option string) bool {
	return slices.Contains(words(o, argoPrefix+"sync-options"), strings.ToLower(option))
}

func words(o *object.Object, key string) []string {
	list, _ := o.Annotation(key)
	return check.Words(list)
}

// number takes what is unreadable for 0, as both tools do.
func number(o *object.Object, key string) int {
	text, _ := o.Annotation(key)
	value, _ := strconv.ParseInt(strings.TrimSpace(text), 10, 32)
	return int(value)
}
