package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// CodeUnknownKey marks a label or annotation that looks like one of kapp's, and is not.
const CodeUnknownKey Code = "unknown-key"

var (
	// suffixable annotations can be repeated as KEY.ANY.
	suffixable = []string{object.AnnotationChangeGroup, object.AnnotationChangeRule, object.AnnotationVersionedExplicitRef}

	knownAnnotations = []string{
		object.AnnotationChangeGroup, object.AnnotationChangeRule, object.AnnotationOptionalGroups, object.AnnotationDisableDefaultOrder,
		object.AnnotationExists, object.AnnotationNoop, object.AnnotationOwnedForDeletion,
		object.AnnotationVersioned, object.AnnotationVersionedKeepOriginal, object.AnnotationVersionedExplicitRef,
		object.AnnotationNumVersions, object.AnnotationGenerate,
		object.AnnotationCreateStrategy, object.AnnotationUpdateStrategy, object.AnnotationDeleteStrategy,
		object.AnnotationForeignFields, object.AnnotationDisableOriginal, object.AnnotationNonce, object.AnnotationRenewDuration,
		object.AnnotationDisableWait, object.AnnotationDisableAssociatedWait, object.AnnotationMinimumReplicas, object.AnnotationWaitFor,
		object.AnnotationDisableOwnershipLabels, object.AnnotationDisableScoping, object.AnnotationDisableScopingOld,
		object.AnnotationDisableSecretgenRebase, object.AnnotationDeployLogs, object.AnnotationDeployLogsContainers,
		object.AnnotationIdentity, object.AnnotationOriginal, object.AnnotationOriginalDigest, object.AnnotationOriginalDiff,
		object.AnnotationOriginalDiffFull, object.AnnotationOriginalDiffMD5, object.AnnotationLastRenewedTime,
		object.AnnotationSeriesIndex, object.AnnotationAllowCiphertext, object.AnnotationDecrypted,
		object.AnnotationHook, object.AnnotationHookWeight, object.AnnotationHookDeletePolicy, object.AnnotationHookRun, object.AnnotationChartCRD,
	}

	knownLabels = []string{
		object.LabelApp, object.LabelAssociation, object.LabelOrphaned, object.LabelSeries, object.LabelConfig, object.LabelIsApp,
	}
)

// Spelling warns of labels and annotations under kapp's prefix, or a misspelling of it, that have no meaning.
// It looks at the object's own metadata and at its pod template's.
func Spelling(o *object.Object) Findings {
	findings := misspeltIn(o, "metadata")
	if o.Is(object.CronJob) {
		return append(findings, misspeltIn(o, "spec", "jobTemplate", "spec", "template", "metadata")...)
	}
	if o.PodTemplate() != nil {
		return append(findings, misspeltIn(o, "spec", "template", "metadata")...)
	}
	return findings
}

func misspeltIn(o *object.Object, metadata ...string) Findings {
	var findings Findings
	for _, field := range []struct {
		name, noun, otherNoun string
		known, other          []string
	}{
		{"annotations", "annotation", "a label", knownAnnotations, knownLabels},
		{"labels", "label", "an annotation", knownLabels, knownAnnotations},
	} {
		var unknown []string
		for key := range object.Map(o.Map(metadata...), field.name) {
			if looksLikeOurs(key) && !isKnown(key, field.known) {
				unknown = append(unknown, key)
			}
		}
		slices.Sort(unknown)
		for _, key := range unknown {
			remedy := "it has no effect, so correct or remove it"
			if isKnown(key, field.other) {
				remedy = "it only works as " + field.otherNoun
			} else if meant := meantKey(key, field.known); meant != "" {
				remedy = fmt.Sprintf("did you mean %q?", meant)
			}
			findings = append(findings, Finding{
				Code:     CodeUnknownKey,
				Severity: Warning,
				Position: o.Locate(slices.Concat(metadata, []string{field.name, key})...),
				Message:  fmt.Sprintf("Unknown %s %q on resource '%s'", field.noun, key, o),
				Remedy:   remedy,
			})
		}
	}
	return findings
}

// looksLikeOurs accepts prefixes such as kapp.k8s.io, but not those of Carvel's other tools, such as kbld.k14s.io.
func looksLikeOurs(key string) bool {
	const maxTypos = 2
	prefix := key[:strings.IndexByte(key, '/')+1]
	return prefix == object.Prefix || strings.HasPrefix(prefix, "k") && distance(prefix, object.Prefix, maxTypos) <= maxTypos
}

func isKnown(key string, known []string) bool {
	stem, _ := cutSuffix(key)
	return slices.Contains(known, key) || slices.Contains(known, stem) && slices.Contains(suffixable, stem)
}

// cutSuffix splits "prefix/name.any" before the dot in its name.
func cutSuffix(key string) (stem, suffix string) {
	name := lastPart(key)
	if dot := strings.IndexByte(name, '.'); dot >= 0 {
		suffix = name[dot:]
	}
	return strings.TrimSuffix(key, suffix), suffix
}

func meantKey(key string, known []string) string {
	stem, suffix := cutSuffix(key)
	meant := Nearest(stem, known)
	if slices.Contains(suffixable, meant) {
		return meant + suffix
	}
	return meant
}
