// Package record reads and writes the ConfigMap that records an app: kapp's
// own format, and versioned additions under data keys that kapp erases.
package record

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/kubectlkapp/kubectl-kapp/shared/graph"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Data keys of a record.
const (
	KeySpec    = "spec"
	KeySummary = "kubectl-kapp.summary"
	KeyConfig  = "kubectl-kapp.config"
	KeySeries  = "kubectl-kapp.series"
	KeyHistory = "kubectl-kapp.history"
	KeyMove    = "kubectl-kapp.move"
	KeyHooks   = "kubectl-kapp.hooks"
)

// NameSuffix ends the name of a record that does not use the app's bare name.
const NameSuffix = ".apps.k14s.io"

// AnnotationLock holds a Lock while a deploy or delete runs.
const AnnotationLock = object.Prefix + "lock"

// AnnotationInterrupt holds an Interrupt, until the lock that it names is gone.
const AnnotationInterrupt = object.Prefix + "interrupt"

// formatVersion is the version of the Config, series, history, hooks, move, lock and interrupt formats. The summary has its own.
const formatVersion = 1

// Record is the content of an app's ConfigMap.
type Record struct {
	Spec Spec
	// Summary is the ordering graph that the webhook checks, or nil.
	Summary *graph.Summary
	// Configs are the user's Config documents.
	Configs []json.RawMessage
	// Series is indexed by the key of a generateName manifest, whose name is "prefix*".
	Series  map[string]Series
	History History
	Hooks   Hooks
	// Move is nil unless the record is being moved.
	Move *Move

	// unknown holds the data that was not understood, to be written back as it is.
	unknown map[string]string
}

// Series remembers the last instance of a generateName manifest, which a TTL may have removed.
type Series struct {
	Name    string  `json:"name"`
	Hash    string  `json:"hash"`
	Outcome Outcome `json:"outcome,omitempty"`
}

// Outcome is how an instance ended.
type Outcome string

// The outcomes.
const (
	// Pending means that no deploy has seen the instance end.
	Pending   Outcome = ""
	Succeeded Outcome = "succeeded"
	Failed    Outcome = "failed"
	// Unawaited means that the deploy did not mean to wait.
	Unawaited Outcome = "unawaited"
)

type storedConfig struct {
	Version   int               `json:"version"`
	Documents []json.RawMessage `json:"documents"`
}

type storedSeries struct {
	Version int               `json:"version"`
	Series  map[string]Series `json:"series"`
}

// ErrUnknownVersion means that another release wrote a format that this one does not know.
var ErrUnknownVersion = errors.New("unknown format version")

// SpecError means that data.spec is not in kapp's format.
type SpecError struct{ Err error }

func (e *SpecError) Error() string { return "data." + KeySpec + ": " + e.Err.Error() }
func (e *SpecError) Unwrap() error { return e.Err }

// AdditionError means that one of the other data keys could not be read.
type AdditionError struct {
	Key string
	// Err wraps ErrUnknownVersion if that is the cause.
	Err error
}

func (e *AdditionError) Error() string { return "data key " + e.Key + ": " + e.Err.Error() }
func (e *AdditionError) Unwrap() error { return e.Err }

// Decode reads a ConfigMap's data. With a *SpecError there is no record. With an
// *AdditionError the record is returned too, without what could not be read; one
// about the summary is returned only if nothing else is wrong.
func Decode(data map[string]string) (*Record, error) {
	spec, err := decodeSpec(data[KeySpec])
	if err != nil {
		return nil, &SpecError{Err: err}
	}
	r := &Record{Spec: spec, unknown: maps.Clone(data)}
	delete(r.unknown, KeySpec)

	var first error
	r.Configs = decodeKey[storedConfig](r.unknown, KeyConfig, &first).Documents
	r.Series = decodeKey[storedSeries](r.unknown, KeySeries, &first).Series
	r.History = decodeKey[storedHistory](r.unknown, KeyHistory, &first).History
	r.Hooks = decodeKey[storedHooks](r.unknown, KeyHooks, &first).Hooks
	if stored := decodeKey[*storedMove](r.unknown, KeyMove, &first); stored != nil {
		r.Move = &stored.Move
	}
	r.Summary = decodeKey[*graph.Summary](r.unknown, KeySummary, &first)
	if len(r.unknown) == 0 {
		r.unknown = nil
	}
	return r, first
}

// decodeKey decodes one key and removes it from data. A key that is absent or unreadable
// gives the zero value. An unreadable one stays in data, and sets firstErr if that is nil.
func decodeKey[T any](data map[string]string, key string, firstErr *error) T {
	var value, zero T
	text, found := data[key]
	if !found {
		return zero
	}
	if err := decodeVersioned(text, &value); err != nil {
		if *firstErr == nil {
			*firstErr = &AdditionError{Key: key, Err: err}
		}
		return zero
	}
	delete(data, key)
	return value
}

// decodeVersioned looks at the version first, since another version may give a field another type.
func decodeVersioned(text string, into any) error {
	var header struct {
		Version int `json:"version"`
	}
	if err := json.Unmarshal([]byte(text), &header); err != nil {
		return err
	}
	if header.Version != formatVersion {
		return fmt.Errorf("%w %d", ErrUnknownVersion, header.Version)
	}
	return json.Unmarshal([]byte(text), into)
}

// Encode returns the ConfigMap's data. Keys that Decode did not understand come
// back unchanged, unless the record now has a value of its own for them.
func (r *Record) Encode() (map[string]string, error) {
	values := map[string]any{KeySpec: r.Spec}
	if r.Summary != nil {
		values[KeySummary] = r.Summary
	}
	if len(r.Configs) > 0 {
		values[KeyConfig] = storedConfig{Version: formatVersion, Documents: r.Configs}
	}
	if len(r.Series) > 0 {
		values[KeySeries] = storedSeries{Version: formatVersion, Series: r.Series}
	}
	if !reflect.ValueOf(r.History).IsZero() {
		values[KeyHistory] = storedHistory{Version: formatVersion, History: r.History}
	}
	if r.Hooks != (Hooks{}) {
		values[KeyHooks] = storedHooks{Version: formatVersion, Hooks: r.Hooks}
	}
	if r.Move != nil {
		values[KeyMove] = storedMove{Version: formatVersion, Move: *r.Move}
	}
	data := make(map[string]string, len(r.unknown)+len(values))
	maps.Copy(data, r.unknown)
	for key, value := range values {
		text, err := json.Marshal(value)
		if err != nil {
			return nil, fmt.Errorf("encoding data key %s: %w", key, err)
		}
		data[key] = string(text)
	}
	return data, nil
}

// Clone returns a copy that can be edited without changing r. The summary, the move, the hooks' run
// and the Config documents themselves are shared: replace them rather than editing them.
func (r *Record) Clone() *Record {
	clone := *r
	clone.Spec.UsedGVs = slices.Clone(r.Spec.UsedGVs)
	clone.Spec.LastChange.Namespaces = slices.Clone(r.Spec.LastChange.Namespaces)
	if r.Spec.UsedGKs != nil {
		clone.Spec.UsedGKs = new(slices.Clone(*r.Spec.UsedGKs))
	}
	clone.Configs = slices.Clone(r.Configs)
	clone.Series = maps.Clone(r.Series)
	clone.History.Adopted = slices.Clone(r.History.Adopted)
	return &clone
}
