package diff

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/config"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

const redacted = "<redacted>"

// The shorter a value, the likelier that a message holds it by chance, so the
// more is asked of its surroundings. These are the least lengths for each case.
const (
	leastQuoted    = 4  // between quotes
	leastWord      = 6  // as a word of its own
	leastTruncated = 8  // a beginning that is followed by an ellipsis
	leastAnywhere  = 10 // in any surroundings
	leastBeginning = 32 // a beginning, whatever follows
)

// Learn remembers objects whose secret values Redact is to remove. Those are
// not read until then, and must not be modified meanwhile.
func (m *Masker) Learn(objects ...*object.Object) {
	if m == nil {
		return
	}
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.learnt = append(m.learnt, objects...)
	for _, o := range objects {
		if o != nil {
			m.learnDecrypted(o)
		}
	}
}

// Redact removes the secret values of the learnt objects from a message,
// whether plain, in base64, quoted or cut short.
func (m *Masker) Redact(text string) string {
	if m == nil || text == "" {
		return text
	}
	m.mutex.Lock()
	defer m.mutex.Unlock()
	for _, o := range m.learnt[m.read:] {
		if o != nil {
			m.known.learn(m.config, o)
		}
	}
	m.read = len(m.learnt)
	return m.known.redact(text)
}

// dictionary holds the forms in which secret values may turn up in text.
type dictionary struct {
	byStart map[string][]string
	forms   map[string]bool
	// words are the short, plain ones among decrypted values. SOPS may encrypt a whole manifest,
	// with its "Always" and "memory", so they count only between quotes.
	words map[string]bool
	// names are printed all the time. Hiding a value that is one, or a whole word of one, would only point it out.
	names map[string]bool
}

func (d *dictionary) learn(cfg *config.Config, o *object.Object) {
	if d.forms == nil {
		*d = dictionary{byStart: map[string][]string{}, forms: map[string]bool{}, words: map[string]bool{}, names: map[string]bool{}}
	}
	d.names[o.Name()], d.names[o.Namespace()] = true, true
	for word := range strings.SplitSeq(o.Name(), "-") {
		d.names[word] = true
	}
	paths, declared := SecretPaths(cfg, o), declaredPaths(cfg, o)
	for _, path := range paths {
		d.addValue(At(o.Content, path), !slices.ContainsFunc(declared, func(other []string) bool { return slices.Equal(path, other) }))
	}
	if len(paths) == 0 {
		return
	}
	for _, annotation := range o.Annotations() {
		if earlier := embedded(annotation); earlier != nil {
			d.learn(cfg, earlier)
		}
	}
}

func (d *dictionary) addValue(value any, decrypted bool) {
	switch value := value.(type) {
	case nil, bool:
	case map[string]any:
		for _, child := range value {
			d.addValue(child, decrypted)
		}
	case []any:
		for _, item := range value {
			d.addValue(item, decrypted)
		}
	case string:
		d.words[value] = decrypted && isShortWord(value) && (d.words[value] || !d.forms[value])
		d.addText(value)
		if len(value) >= leastQuoted {
			d.addForm(base64.StdEncoding.EncodeToString([]byte(value)))
		}
		if plain, err := base64.StdEncoding.DecodeString(value); err == nil {
			d.addText(string(plain))
		}
	default:
		d.addForm(fmt.Sprint(value))
	}
}

func isShortWord(text string) bool {
	return len(text) < leastAnywhere && !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) })
}

func (d *dictionary) addText(text string) {
	d.addForm(text)
	d.addForm(strings.TrimSpace(text))
	inJSON, _ := json.Marshal(text) // A string always encodes.
	for _, quoted := range []string{strconv.Quote(text), string(inJSON), strconv.Quote(string(inJSON[1 : len(inJSON)-1]))} {
		if len(text) >= leastQuoted {
			d.addForm(quoted[1 : len(quoted)-1])
		}
	}
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); len(line) >= leastAnywhere {
			d.addForm(line)
		}
	}
}

func (d *dictionary) addForm(form string) {
	if len(form) >= leastQuoted && !d.forms[form] {
		d.forms[form] = true
		d.byStart[form[:leastQuoted]] = append(d.byStart[form[:leastQuoted]], form)
	}
}

func (d *dictionary) redact(text string) string {
	if len(d.forms) == 0 {
		return text
	}
	var out strings.Builder
	for i := 0; i < len(text); {
		if length := d.match(text[:i], text[i:]); length > 0 {
			out.WriteString(redacted)
			i += length
		} else {
			out.WriteByte(text[i])
			i++
		}
	}
	return out.String()
}

// match returns the length of the longest secret with which rest begins.
func (d *dictionary) match(before, rest string) (longest int) {
	for _, form := range d.byStart[rest[:min(leastQuoted, len(rest))]] {
		shared := leastQuoted
		for shared < len(form) && shared < len(rest) && form[shared] == rest[shared] {
			shared++
		}
		if shared > longest && !d.names[form] && givesAway(shared, shared == len(form), d.words[form], before, rest[shared:]) {
			longest = shared
		}
	}
	return longest
}

func givesAway(length int, whole, word bool, before, after string) bool {
	if !whole {
		cut := after == "" || strings.HasPrefix(after, "...") || strings.HasPrefix(after, "…")
		return length >= leastBeginning || length >= leastTruncated && cut
	}
	left, right := byte(' '), byte(' ')
	if before != "" {
		left = before[len(before)-1]
	}
	if after != "" {
		right = after[0]
	}
	switch {
	case length >= leastAnywhere:
		return true
	case length >= leastWord && !word:
		return !isWordByte(left) && !isWordByte(right)
	}
	return (left == '"' || left == '\'') && (right == left || right == '\\')
}
