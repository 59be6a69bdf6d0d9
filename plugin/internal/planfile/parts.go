package planfile

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// A plan holds up to six forms of an object, which differ in a few fields. So it is packed as gzipped lines of JSON:
// a part for each distinct map, list and long string in its objects, an empty line, and the plan.
// Parts count from 0. In a later part, [N] stands for part N; in the plan, {"part":N} does.

const (
	partKey = "part"
	// longString is the length from which a string is a part.
	longString = 256
	// largestPlan bounds the text that a file unpacks to, and deepestPart its nesting. Decoded, that text takes several times as much.
	largestPlan = 512 << 20
	deepestPart = 10_000
)

var errTooLarge = fmt.Errorf("it unpacks to more than %d MiB", largestPlan>>20)

func (f format[T]) pack(plan *T) ([]byte, error) {
	var packed bytes.Buffer
	compressor := gzip.NewWriter(&packed)
	w := &partWriter{out: compressor, numbers: map[[sha256.Size]byte]int{}}
	w.encoder = json.NewEncoder(&w.line)
	outline, err := json.Marshal(f.withObjects(plan, func(o *object.Object) *object.Object {
		return object.New(map[string]any{partKey: w.add(w.flatten(o.Content))})
	}))
	if w.size+len(outline) >= largestPlan {
		return nil, errTooLarge
	}
	fmt.Fprintf(compressor, "\n%s", outline)
	err = errors.Join(err, w.err, compressor.Close())
	return packed.Bytes(), err
}

type partWriter struct {
	out     io.Writer
	line    bytes.Buffer
	encoder *json.Encoder
	numbers map[[sha256.Size]byte]int
	// size counts a part each time that it is used.
	size int
	err  error
}

// add writes a part unless it has been written, and returns its number.
func (w *partWriter) add(flat any) int {
	w.line.Reset()
	if err := w.encoder.Encode(flat); err != nil {
		w.err = err
	}
	w.size += w.line.Len()
	sum := sha256.Sum256(w.line.Bytes())
	if _, written := w.numbers[sum]; !written {
		w.numbers[sum] = len(w.numbers)
		_, _ = w.line.WriteTo(w.out) // Closing the compressor reports any error.
	}
	return w.numbers[sum]
}

// flatten returns a value with references in place of the parts in it.
func (w *partWriter) flatten(value any) any {
	switch value := value.(type) {
	case map[string]any:
		fields := maps.Clone(value)
		for _, key := range slices.Sorted(maps.Keys(value)) {
			fields[key] = w.refer(value[key])
		}
		return fields
	case []any:
		items := slices.Clone(value)
		for i, item := range value {
			items[i] = w.refer(item)
		}
		return items
	}
	return value
}

func (w *partWriter) refer(value any) any {
	switch value := value.(type) {
	case nil, bool, int64, float64:
		return value
	case string:
		if len(value) < longString {
			return value
		}
	}
	return [1]int{w.add(w.flatten(value))}
}

// unpack returns a plan whose objects share all that is equal in them, except metadata.
func (f format[T]) unpack(packed []byte) (*T, error) {
	text, err := gunzip(packed)
	if err != nil {
		return nil, err
	}
	var r partReader
	lines := bufio.NewScanner(text)
	lines.Buffer(nil, largestPlan)
	for !r.malformed && lines.Scan() && len(lines.Bytes()) > 0 {
		r.add(lines.Bytes())
	}
	var outline T
	if r.malformed || !lines.Scan() || json.Unmarshal(lines.Bytes(), &outline) != nil {
		return nil, errMalformed
	}
	plan := f.withObjects(&outline, r.object)
	switch {
	case r.malformed:
		return nil, errMalformed
	case r.size > largestPlan:
		return nil, fmt.Errorf("%w: %w", ErrDamaged, errTooLarge)
	}
	return plan, nil
}

// gunzip measures the text before it lets any of it be kept.
func gunzip(packed []byte) (io.Reader, error) {
	text, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, errMalformed
	}
	switch _, err := io.CopyN(io.Discard, text, largestPlan+1); {
	case err == nil:
		return nil, fmt.Errorf("%w: %w", ErrDamaged, errTooLarge)
	case !errors.Is(err, io.EOF):
		return nil, errMalformed
	}
	return text, text.Reset(bytes.NewReader(packed))
}

type part struct {
	value any
	// size and depth include the parts in it.
	size  int64
	depth int
}

type partReader struct {
	parts []part
	// size is that of the objects handed out.
	size      int64
	malformed bool
}

func (r *partReader) add(line []byte) {
	p := part{size: int64(len(line))}
	resolve := func(value any) any {
		reference, refers := value.([]any)
		if !refers || len(reference) != 1 {
			return value
		}
		inner := r.part(reference[0])
		p.size, p.depth = min(p.size+inner.size, largestPlan+1), max(p.depth, inner.depth+1)
		return inner.value
	}
	err := utiljson.Unmarshal(line, &p.value)
	switch value := p.value.(type) {
	case map[string]any:
		for key, field := range value {
			value[key] = resolve(field)
		}
	case []any:
		for i, item := range value {
			value[i] = resolve(item)
		}
	}
	r.parts, r.malformed = append(r.parts, p), r.malformed || err != nil || p.depth > deepestPart
}

func (r *partReader) part(number any) part {
	if n, isNumber := number.(int64); isNumber && n >= 0 && n < int64(len(r.parts)) {
		return r.parts[n]
	}
	r.malformed = true
	return part{}
}

func (r *partReader) object(reference *object.Object) *object.Object {
	p := r.part(reference.Content[partKey])
	content, isMap := p.value.(map[string]any)
	r.size, r.malformed = r.size+p.size, r.malformed || !isMap
	if r.size > largestPlan {
		return nil
	}
	// Placing a manifest changes its metadata.
	return object.New(content).CopyMetadata()
}
