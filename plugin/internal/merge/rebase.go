package merge

import (
	"maps"
	"slices"
	"strconv"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/config"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/diff"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// rebaseInput is the manifest as rebase rules see it. A Secret's values are
// under both "data" and "stringData", so that a rule may name either.
func rebaseInput(manifest *object.Object) *object.Object {
	input := object.New(maps.Clone(manifest.Content))
	maps.Copy(input.Content, asStored(manifest).Content)
	return input
}

// carryOver repeats in shown the changes that the rebase rules made from plain to rebased. Shown is
// plain with the server's defaults. So the rules need to run only once, on what is written.
func carryOver(plain, rebased, shown any) any {
	if object.Equal(plain, rebased) {
		return shown
	}
	switch rebased := rebased.(type) {
	case map[string]any:
		plain, _ := plain.(map[string]any)
		shown, _ := shown.(map[string]any)
		result := make(map[string]any, len(shown))
		for key, value := range shown {
			if _, written := plain[key]; !written {
				result[key] = value
			}
		}
		for key, value := range rebased {
			if carried := carryOver(plain[key], value, shown[key]); carried != nil {
				result[key] = carried
			} else if isNull(shown, key) {
				result[key] = nil
			}
		}
		return result
	case []any:
		plain, _ := plain.([]any)
		shown, _ := shown.([]any)
		if len(plain) != len(shown) {
			return rebased
		}
		result := slices.Clone(rebased)
		for i, j := range pairLoosely(rebased, plain) {
			if j != unpaired {
				result[i] = carryOver(plain[j], rebased[i], shown[j])
			}
		}
		return result
	}
	return rebased
}

// wasOverridden reports whether a rule has kept a change of the manifest from
// being written, now or at an earlier deploy.
func (m *merger) wasOverridden(before, after *object.Object) bool {
	return slices.ContainsFunc(m.edits, func(e edit) bool {
		return (e.certain || m.policy.history.digest.Rebased) && !e.path.Differs(before, after)
	})
}

// needsWrite reports whether before and after differ by more than the drift that the Config tolerates.
func needsWrite(before, after, manifest *object.Object, earlier any, cfg *config.Config) bool {
	if object.Equal(before.Content, after.Content) {
		return false
	}
	tolerated := slices.DeleteFunc(slices.Concat(cfg.IgnoredDrift(before), cfg.IgnoredDrift(after)), func(path []string) bool {
		return !object.Equal(diff.At(manifest.Content, path), diff.At(earlier, path))
	})
	if len(tolerated) == 0 {
		return true
	}
	fields := diff.Fields(before, after)
	return len(fields) == 0 || slices.ContainsFunc(fields, func(f diff.Field) bool {
		return !slices.ContainsFunc(tolerated, func(path []string) bool { return startsWith(f.Steps, path) })
	})
}

func startsWith(path diff.Path, prefix []string) bool {
	return len(path) >= len(prefix) && slices.EqualFunc(path[:len(prefix)], prefix, func(step diff.Step, text string) bool {
		if step.Item {
			return strconv.Itoa(step.Index) == text
		}
		return step.Key == text
	})
}
