package workload

import (
	"reflect"
	"testing"
)

func TestShapes(t *testing.T) {
	for name, test := range map[string]struct {
		first, second    Workload
		objects, changed int
	}{
		"release": {Release(1), Release(2), 8, 4},
		"chain":   {Chain(10), Chain(10), 10, 0},
		"wide":    {Wide(100, 1), Wide(100, 2), 100, 1},
		"groups":  {Groups(5), Groups(5), 10, 0},
		"large":   {Large(1000, 1), Large(1000, 2), 1, 1},
	} {
		changed := 0
		for i := range test.first {
			if !reflect.DeepEqual(test.first[i], test.second[i]) {
				changed++
			}
		}
		if len(test.first) != test.objects || changed != test.changed {
			t.Errorf("%s: a revision changes %d of %d objects, want %d of %d", name, changed, len(test.first), test.changed, test.objects)
		}
	}
}
