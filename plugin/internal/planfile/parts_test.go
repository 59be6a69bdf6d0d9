package planfile

import (
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// packed returns a file with this text and a good checksum.
func packed(t *testing.T, text io.Reader) []byte {
	t.Helper()
	var body bytes.Buffer
	compressor := must(gzip.NewWriterLevel(&body, gzip.BestSpeed))
	if _, err := io.Copy(compressor, text); err != nil || compressor.Close() != nil {
		t.Fatal(err)
	}
	return wrap(appFormat.kind, appFormat.newest, must(json.Marshal(body.Bytes())))
}

// withParts returns the text of a plan whose one object is the last part.
func withParts(parts ...string) string {
	const plan = `{"id":"x","app":{"name":"a","label":{"key":"k","value":"v"}},"bystanders":[{"part":%d}]}`
	return strings.Join(parts, "\n") + "\n\n" + fmt.Sprintf(plan, len(parts)-1)
}

// nested returns parts of which each holds the one before.
func nested(count int, format string) string {
	parts := []string{`{}`}
	for i := range count {
		parts = append(parts, fmt.Sprintf(format, i))
	}
	return withParts(parts...)
}

func TestEveryValueSurvivesPacking(t *testing.T) {
	file := must(Decode(sample(t)))
	file.Untouched = []*object.Object{object.New(map[string]any{
		"part": int64(0), "like a reference": []any{int64(0)}, "lists": []any{[]any{int64(1)}, []any{}, nil}, "empty": map[string]any{},
		"numbers": []any{int64(1<<62 + 1), 0.5}, "long": strings.Repeat("a\n\n<", longString), "": true,
	})}
	if diff := cmp.Diff(file, must(Decode(must(file.Encode())))); diff != "" {
		t.Error(diff)
	}
}

func TestWhatObjectsShareIsStoredOnce(t *testing.T) {
	// It is too long for gzip to notice a repeat.
	spec := map[string]any{}
	for range 2000 {
		spec[rand.Text()] = map[string]any{"description": rand.Text()}
	}
	file := must(Decode(sample(t)))
	var sizes []int
	for i := range 6 {
		file.Untouched = append(file.Untouched, object.New(map[string]any{"spec": object.Copy(spec), "status": int64(i)}))
		sizes = append(sizes, len(must(file.Encode())))
	}
	if sizes[5] > sizes[0]+1000 {
		t.Errorf("the file grew: %v", sizes)
	}
}

func TestEqualObjectsHaveTheirOwnMetadata(t *testing.T) {
	file := must(Decode(sample(t)))
	file.Untouched[1] = file.Untouched[0]
	file = must(Decode(must(file.Encode())))
	if file.Untouched[0].SetLabel("changed", ""); file.Untouched[1].HasLabel("changed") {
		t.Error("both were changed")
	}
}

func TestMalformedPartsAreRefused(t *testing.T) {
	if _, err := Decode(packed(t, strings.NewReader(nested(3, `{"a":[%d]}`)))); err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"no plan":          "{}\n",
		"not JSON":         withParts(`{`),
		"not an object":    withParts(`[]`),
		"refers to itself": withParts(`{"a":[0]}`),
		"negative":         withParts(`{"a":[-1]}`),
		"too deep":         nested(deepestPart+1, `{"a":[%d]}`),
	} {
		if _, err := Decode(packed(t, strings.NewReader(text))); !errors.Is(err, errMalformed) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestAPlanThatUnpacksTooFarIsRefused(t *testing.T) {
	// Gzip reads members that are joined as one text.
	var member bytes.Buffer
	compressor := gzip.NewWriter(&member)
	must(compressor.Write(make([]byte, 1<<20)))
	must(0, compressor.Close())
	for name, data := range map[string][]byte{
		"by gzip":       wrap(appFormat.kind, appFormat.newest, must(json.Marshal(bytes.Repeat(member.Bytes(), largestPlan>>20+1)))),
		"by references": packed(t, strings.NewReader(nested(100, `{"a":[%d],"b":[%[1]d]}`))),
	} {
		if _, err := Decode(data); !errors.Is(err, ErrDamaged) || !errors.Is(err, errTooLarge) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
