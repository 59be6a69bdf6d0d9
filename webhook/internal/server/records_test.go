package server

import (
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectlkapp/kubectl-kapp/shared/record"
)

func TestRecordCacheFollowsChanges(t *testing.T) {
	cache := newRecordCache()
	cache.listed.Store(true)
	data := func(value, group string) map[string]string {
		return map[string]string{
			record.KeySpec:    `{"labelKey":"kapp.k14s.io/app","labelValue":"` + value + `"}`,
			record.KeySummary: `{"version":1,"classes":[{"op":"keep","groups":["` + group + `"]}]}`,
		}
	}
	for i, step := range []struct {
		name            string
		data            map[string]string
		holders, groups []string
	}{
		{"a", data("1", "db"), []string{"a"}, []string{"db"}},
		{"b", data("1", "db"), []string{"a", "b"}, []string{"db"}},
		{"a", data("2", "web"), []string{"b"}, []string{"db", "web"}},
		{"b", map[string]string{record.KeySpec: "{"}, nil, []string{"web"}},
		{"a", nil, nil, nil},
	} {
		cache.put(types.NamespacedName{Namespace: "ns", Name: step.name}, step.data)
		apps, _ := cache.Holders("1")
		var holders []string
		for _, app := range apps {
			holders = append(holders, app.Name)
		}
		groups, _ := cache.Groups("ns", []string{"db", "misspelt"})
		if slices.Sort(groups); !slices.Equal(holders, step.holders) || !slices.Equal(groups, step.groups) {
			t.Errorf("step %d: holders %v, groups %v", i, holders, groups)
		}
		if found, _ := cache.Groups("ns", step.groups); !slices.Equal(found, step.groups) {
			t.Errorf("step %d: found %v of %v", i, found, step.groups)
		}
		if found, _ := cache.Groups("other", []string{"db"}); len(found) > 0 {
			t.Errorf("step %d: found %v in another namespace", i, found)
		}
	}
	if left := len(cache.records) + len(cache.holders) + len(cache.groups); left > 0 {
		t.Errorf("%d entries outlive their records", left)
	}
}
