package chart

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"
	"text/template"
	"time"

	"github.com/Masterminds/sprig/v3"
	"helm.sh/helm/v4/pkg/chart/common"
)

// The functions whose results are recorded.
var (
	// Those that format a date fall back on the clock, and may use the machine's time zone.
	clockFunctions  = []string{"now", "ago", "date", "dateInZone", "date_in_zone", "htmlDate", "htmlDateInZone", "durationRound"}
	keyFunctions    = []string{"genPrivateKey", "genCA", "genSelfSignedCert", "genSignedCert"}
	randomFunctions = []string{
		"randAlpha", "randAlphaNum", "randAscii", "randBytes", "randInt", "randNumeric", "shuffle", "uuidv4",
		"bcrypt", "htpasswd", "encryptAES", "genCAWithKey", "genSelfSignedCertWithKey", "genSignedCertWithKey",
	}
)

// markFunction is called first by every template, to tell the recorder which one runs. Calls are counted for each
// template, so that when one takes another branch, the others do not get each other's passwords.
const markFunction = "kappBeginTemplate"

// withMarks returns templates that call markFunction, with the same output and lines.
func withMarks(templates []*common.File) []*common.File {
	marked := slices.Clone(templates)
	for i, file := range marked {
		if !strings.HasPrefix(path.Base(file.Name), "_") {
			marked[i] = &common.File{Name: file.Name, Data: fmt.Appendf(nil, "{{%s $}}%s", markFunction, file.Data)}
		}
	}
	return marked
}

// recorder replays the results of functions that would give another each time, and records those that it lacks.
type recorder struct {
	results map[string][]json.RawMessage
	// drawn has the calls of this run that give random results, replayed or not.
	drawn map[string]bool
	// madeKeys has a result of each of the keyFunctions that was called.
	madeKeys map[string]json.RawMessage
	// standIns are given in place of new keys, which are slow to make.
	standIns map[string]json.RawMessage

	// template is the one that runs, and played counts the calls of this run.
	template string
	played   map[string]int
}

func newRecorder(recorded map[string][]json.RawMessage) *recorder {
	r := &recorder{results: map[string][]json.RawMessage{}, drawn: map[string]bool{}, madeKeys: map[string]json.RawMessage{}}
	for call, results := range recorded {
		r.results[call] = slices.Clone(results)
	}
	return r
}

// record keeps the results that this run did not need, for when its templates take the old branch again.
func (r *recorder) record() map[string][]json.RawMessage {
	if len(r.results) == 0 {
		return nil
	}
	return r.results
}

// redrawn returns a recorder that differs from r in its random results, and not in the time.
func (r *recorder) redrawn() *recorder {
	other := newRecorder(r.results)
	maps.DeleteFunc(other.results, func(call string, _ []json.RawMessage) bool { return r.drawn[call] })
	other.standIns = map[string]json.RawMessage{}
	for function, result := range r.madeKeys {
		// PEM allows text before a block, so this is another string and still a key.
		other.standIns[function] = bytes.ReplaceAll(result, []byte("-----BEGIN"), []byte(`other\n-----BEGIN`))
	}
	return other
}

// functions starts the count of calls again, and returns what replaces Helm's functions for one run.
func (r *recorder) functions(ctx context.Context) template.FuncMap {
	r.played = map[string]int{}
	originals := sprig.TxtFuncMap()
	// A time prints the same on every machine only in UTC.
	originals["now"] = func() time.Time { return time.Now().UTC() }
	until := originals["until"].(func(int) []int)
	functions := template.FuncMap{
		markFunction: r.mark, "keys": sortedKeys, "values": sortedValues,
		// This ends most loops of a rendering that was abandoned.
		"until": func(count int) ([]int, error) { return until(count), ctx.Err() },
	}
	for _, name := range slices.Concat(clockFunctions, keyFunctions, randomFunctions) {
		original := reflect.ValueOf(originals[name])
		// The signature is kept, since templates convert arguments by it, and certificates have a private type.
		functions[name] = reflect.MakeFunc(original.Type(), func(arguments []reflect.Value) []reflect.Value {
			return r.call(name, original, arguments)
		}).Interface()
	}
	return functions
}

// mark takes a template's context. One that is included with its caller's counts as a part of the caller.
func (r *recorder) mark(top any) string {
	scope, _ := top.(common.Values)
	running, _ := scope["Template"].(common.Values)
	if name, found := running["Name"].(string); found {
		r.template = name
	}
	return ""
}

func (r *recorder) call(name string, function reflect.Value, arguments []reflect.Value) []reflect.Value {
	digest := sha256.New()
	for _, argument := range arguments {
		_ = json.NewEncoder(digest).Encode(argument.Interface()) // One that has no JSON is of no use to these functions.
	}
	call := fmt.Sprintf("%s %s %.8x", r.template, name, digest.Sum(nil))
	index := r.played[call]
	if index == len(r.results[call]) {
		result := r.standIns[name]
		if result == nil {
			made := function.Call(arguments)
			if len(made) == 2 && !made[1].IsNil() {
				return made
			}
			result, _ = json.Marshal(made[0].Interface()) // It is a string, a number, a time or a certificate.
		}
		r.results[call] = append(r.results[call], result)
	}
	if !slices.Contains(clockFunctions, name) {
		r.drawn[call] = true
	}
	if slices.Contains(keyFunctions, name) {
		r.madeKeys[name] = r.results[call][index]
	}
	r.played[call]++
	// A new result is read back too, so that it is just what a replay will give.
	value := reflect.New(function.Type().Out(0))
	if err := json.Unmarshal(r.results[call][index], value.Interface()); err != nil {
		// The template turns this into its error.
		panic("its recorded result is damaged, so deploy with --render=fresh")
	}
	return []reflect.Value{value.Elem(), reflect.Zero(reflect.TypeFor[error]())}[:function.Type().NumOut()]
}

func sortedKeys(dicts ...map[string]any) []string {
	keys := []string{}
	for _, dict := range dicts {
		keys = append(keys, slices.Sorted(maps.Keys(dict))...)
	}
	return keys
}

func sortedValues(dict map[string]any) []any {
	values := []any{}
	for _, key := range sortedKeys(dict) {
		values = append(values, dict[key])
	}
	return values
}
