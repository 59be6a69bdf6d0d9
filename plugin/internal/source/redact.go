package source

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/manifest"
)

const redacted = "<redacted>"

// redact makes kustomize's error safe to print. It quotes patches, literals and
// lines of env files, which may be malformed. So if Secrets are involved, every
// word of a value in a file that may hold one is hidden, as is that of the secret files.
func redact(message, folder string, files, secret []manifest.File) string {
	message = strings.ReplaceAll(strings.ToValidUTF8(message, "?"), folder, withoutCredentials(folder))
	message = regexp.MustCompile(`https?://[^\s'"]+`).ReplaceAllStringFunc(message, withoutCredentials)
	mentionsSecret := func(file manifest.File) bool {
		return bytes.Contains(file.Data, []byte("Secret")) || bytes.Contains(file.Data, []byte("secretGenerator"))
	}
	if len(secret) == 0 && !slices.ContainsFunc(files, mentionsSecret) {
		return message
	}
	hidden := map[string]bool{}
	for _, file := range files {
		// A JSON patch and a generator's data do not say what they are for.
		if mentionsSecret(file) || !bytes.Contains(file.Data, []byte("apiVersion")) {
			collectValues(hidden, string(file.Data))
		}
	}
	for _, file := range secret {
		collectValues(hidden, string(file.Data))
	}
	// The YAML library quotes the first few characters of a value, and Go prints bytes as numbers.
	message = regexp.MustCompile("`[^`]*`|\\[\\d+( \\d+)+\\]").ReplaceAllString(message, redacted)
	return regexp.MustCompile(`\\[nrt]|[\pL\pN]+`).ReplaceAllStringFunc(message, func(word string) string {
		if hidden[word] {
			return redacted
		}
		return word
	})
}

// collectValues adds the words of each line, but for its key and for names that a message needs.
func collectValues(words map[string]bool, text string) {
	var list string
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		key, value, isField := strings.Cut(strings.TrimPrefix(line, "- ")+" ", ": ")
		switch {
		case strings.HasPrefix(line, "#") && list != "stringData":
			continue
		case !isField || strings.ContainsAny(key, "= "):
			if isPathList(list) && strings.HasPrefix(line, "- ") {
				continue
			}
			value = line
		case strings.TrimSpace(value) == "":
			list = key
		case list != "data" && list != "stringData" && isName(key):
			continue
		}
		for word := range strings.FieldsFuncSeq(value, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsNumber(r) }) {
			words[word] = true
		}
	}
}

func isName(key string) bool {
	return isPathList(key) || slices.Contains([]string{"apiVersion", "kind", "name", "namespace", "path"}, key)
}

func isPathList(key string) bool {
	return slices.Contains([]string{"resources", "bases", "components", "files", "envs"}, key)
}
