package cli

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"
)

// parsed is a flag that checks its value as it is set, so that a bad one is named before anything runs.
type parsed[T any] struct {
	target   *T
	text     string
	typeName string
	parse    func(text string) (T, error)
}

func (v *parsed[T]) String() string { return v.text }
func (v *parsed[T]) Type() string   { return v.typeName }

func (v *parsed[T]) Set(text string) error {
	value, err := v.parse(text)
	if err == nil {
		*v.target, v.text = value, text
	}
	return err
}

// countVar defines an integer flag with a lower bound.
func countVar(fs *pflag.FlagSet, target *int, name string, initial, least int, usage string) {
	*target = initial
	fs.Var(&parsed[int]{target, strconv.Itoa(initial), "int", func(text string) (int, error) {
		n, err := strconv.Atoi(text)
		if err != nil || n < least {
			return 0, fmt.Errorf("expected a whole number of at least %d", least)
		}
		return n, nil
	}}, name, usage)
}

// durationVar defines a flag for a length of time that is not negative. Its default is the target's value.
func durationVar(fs *pflag.FlagSet, target *time.Duration, name, usage string) {
	fs.Var(&parsed[time.Duration]{target, target.String(), "duration", parseDuration}, name, usage)
}

// intervalVar defines a flag for the time between checks. kapp's scripts pass 0s to mean as often as is sensible.
func intervalVar(fs *pflag.FlagSet, target *time.Duration, name, usage string) {
	const shortest = 50 * time.Millisecond
	fs.Var(&parsed[time.Duration]{target, target.String(), "duration", func(text string) (time.Duration, error) {
		d, err := parseDuration(text)
		return max(d, shortest), err
	}}, name, usage)
}

func parseDuration(text string) (time.Duration, error) {
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 {
		return 0, errors.New("expected a duration such as 30s or 5m")
	}
	return d, nil
}

// timeVar defines a flag for a moment or a day.
func timeVar(fs *pflag.FlagSet, target *time.Time, name, usage string) {
	fs.Var(&parsed[time.Time]{target, "", "time", func(text string) (time.Time, error) {
		for _, layout := range []string{time.RFC3339, time.DateOnly} {
			if t, err := time.Parse(layout, text); err == nil {
				return t, nil
			}
		}
		return time.Time{}, errors.New("expected a time such as 2024-03-01T10:00:00Z, or a day such as 2024-03-01")
	}}, name, usage)
}

// choicesAnnotation keeps a flag's values for shell completion.
const choicesAnnotation = "choices"

// choiceVar defines a flag with a fixed set of values, of which the first is the default.
func choiceVar[T ~string](fs *pflag.FlagSet, target *T, name, usage string, choices ...T) {
	var names []string
	for _, choice := range choices {
		if choice != "" {
			names = append(names, string(choice))
		}
	}
	listed := strings.Join(names, ", ")
	*target = choices[0]
	flag := fs.VarPF(&parsed[T]{target, string(choices[0]), "string", func(text string) (T, error) {
		if !slices.Contains(choices, T(text)) {
			return "", errors.New("expected one of " + listed)
		}
		return T(text), nil
	}}, name, "", usage+": "+listed)
	flag.Annotations = map[string][]string{choicesAnnotation: names}
}

// synonyms lets a flag accept other spellings of its values.
type synonyms struct {
	pflag.Value
	meanings map[string]string
}

func (s synonyms) Set(text string) error {
	if meaning, known := s.meanings[text]; known {
		text = meaning
	}
	return s.Value.Set(text)
}

// parsePairs reads the values of a flag that takes key=value.
func parsePairs(flag string, pairs []string) (map[string]string, error) {
	if len(pairs) == 0 {
		return nil, nil
	}
	values := map[string]string{}
	for _, pair := range pairs {
		key, value, found := strings.Cut(pair, "=")
		if !found || key == "" {
			return nil, fmt.Errorf("invalid --%s %q: expected key=value", flag, pair)
		}
		if earlier, repeated := values[key]; repeated && earlier != value {
			return nil, fmt.Errorf("invalid --%s %q: %s is already set to %q", flag, pair, key, earlier)
		}
		values[key] = value
	}
	return values, nil
}
