package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/parallel"
	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Decrypter returns the plaintext of one whole file that SOPS encrypted. The format is "yaml" or "json".
// It is called from several goroutines.
type Decrypter func(ciphertext []byte, format string) ([]byte, error)

// MaxDecryptions is how many calls of a Decrypter are worth making at once. They mostly wait for a key service.
const MaxDecryptions = 16

// part is a document of a file that is being decrypted.
type part struct {
	stored document
	// encrypted is the content as stored, if SOPS encrypted it.
	encrypted *object.Object
	// text is what stands for it in the result.
	text []byte
	// plain is the content of text, if that is decrypted.
	plain *object.Object
}

// MayBeEncrypted is a quick test that every encrypted file passes, also in UTF-16.
func MayBeEncrypted(file File) bool {
	wide := strings.Join(strings.Split(CiphertextPrefix, ""), "\x00")
	return bytes.Contains(file.Data, []byte(CiphertextPrefix)) || bytes.Contains(file.Data, []byte(wide))
}

// IsEncrypted reports whether a file of any format has the checksum that SOPS adds.
func IsEncrypted(file File) bool { return matchCiphertext(encryptedFile, string(file.Data)) != nil }

// Decrypt returns a file with plaintext for its encrypted documents, which need not be manifests.
// It leaves those that are meant for the cluster as they are, and those that Parse will refuse.
// If there are findings, the file is of no use.
func Decrypt(file File, decrypt Decrypter) (File, check.Findings) {
	var parts []*part
	for d := range wholeDocuments(file) {
		if d.refusal != nil {
			return file, nil
		}
		parts = append(parts, newPart(d))
	}
	groups := encryptedTogether(parts)
	if len(groups) == 0 {
		return file, nil
	}
	failures := make([]check.Findings, len(groups))
	_ = parallel.Each(groups, MaxDecryptions, func(i int, group []*part) error {
		failures[i] = decryptGroup(group, decrypt)
		return nil
	})
	if findings := slices.Concat(failures...); len(findings) > 0 {
		return file, findings
	}
	result := File{Name: file.Name, Data: joined(parts)}
	for _, p := range parts {
		result.stored = append(result.stored, p.stored)
		if p.plain != nil {
			result.Decrypted = append(result.Decrypted, decryptedFields(p.encrypted, p.plain)...)
		}
	}
	return result, nil
}

func newPart(d document) *part {
	p := &part{stored: d, text: d.text}
	if bytes.Contains(d.text, []byte(CiphertextPrefix)) {
		if o := d.content(); o != nil && strings.HasPrefix(o.Text("sops", "mac"), CiphertextPrefix) {
			p.encrypted = o
		}
	}
	return p
}

// content returns a document that is a map and within the limits, or nil.
func (d document) content() *object.Object {
	r := &reader{document: refuseIfLarge(d)}
	if r.load(); r.root == nil || r.root.Kind != yaml.MappingNode {
		return nil
	}
	return r.rootMap()
}

// encryptedTogether finds the files that a stream was joined from. SOPS repeats
// a file's checksum in each of its documents, and needs them all to verify it.
func encryptedTogether(parts []*part) [][]*part {
	var groups [][]*part
	previous := ""
	for _, p := range parts {
		switch {
		case p.encrypted == nil:
			previous = ""
		case len(p.encrypted.Content) == 1:
			// It was empty or all comments, which the checksum leaves out.
			p.text = []byte("{}\n")
		case p.encrypted.Text("sops", "mac") == previous:
			groups[len(groups)-1] = append(groups[len(groups)-1], p)
		default:
			groups, previous = append(groups, []*part{p}), p.encrypted.Text("sops", "mac")
		}
	}
	return slices.DeleteFunc(groups, func(group []*part) bool {
		return !slices.ContainsFunc(group, func(p *part) bool { return !staysEncrypted(p.encrypted) })
	})
}

func staysEncrypted(o *object.Object) bool {
	return isDecryptedInCluster(o) ||
		slices.ContainsFunc(o.Maps("items"), func(item map[string]any) bool { return isDecryptedInCluster(object.New(item)) })
}

func decryptGroup(group []*part, decrypt Decrypter) check.Findings {
	format := "yaml"
	if len(group) == 1 && group[0].stored.json {
		format = "json"
	}
	plaintext, err := decrypt(joined(group), format)
	if err != nil {
		return check.Findings{Undecryptable(group[0].firstCiphertext(), err)}
	}
	decrypted := slices.Collect(wholeDocuments(File{Data: plaintext}))
	for i, p := range group {
		var plain *object.Object
		if len(decrypted) == len(group) {
			plain = decrypted[i].content()
		}
		switch {
		case plain == nil:
			return check.Findings{Undecryptable(p.firstCiphertext(), errors.New("sops did not return the documents that it was given"))}
		case staysEncrypted(plain):
		case hasEncryptedConfig(p.encrypted, plain):
			return check.Findings{failure(CodeEncrypted, p.firstCiphertext(),
				"this Config is encrypted by SOPS, and the app's record would store it in plain text", "move it to a file that is not encrypted")}
		default:
			p.text, p.plain = decrypted[i].text, plain
		}
	}
	return nil
}

// Undecryptable is the refusal of a file that sops gave no plaintext for.
func Undecryptable(at object.Position, cause error) check.Finding {
	return failure(CodeEncrypted, at, fmt.Sprintf("this is encrypted by SOPS, and cannot be decrypted: %v", cause),
		"make sure that sops decrypt works on the file here, or add the annotation "+object.AnnotationAllowCiphertext+" if something in the cluster decrypts it")
}

// hasEncryptedConfig also looks among the items of a List.
func hasEncryptedConfig(encrypted, plain *object.Object) bool {
	stored := encrypted.Maps("items")
	for i, item := range plain.Maps("items") {
		if i < len(stored) && hasEncryptedConfig(object.New(stored[i]), object.New(item)) {
			return true
		}
	}
	return isConfig(plain) && len(decryptedFields(encrypted, plain)) > 0
}

func isConfig(o *object.Object) bool {
	return o.APIVersion() == configAPIVersion || o.Is(object.ConfigMap) && o.HasLabel(object.LabelConfig)
}

func (p *part) firstCiphertext() object.Position {
	if found := findCiphertext(p.encrypted); found != nil {
		return p.encrypted.Locate(found.path...)
	}
	return p.encrypted.Source.Position
}

func joined(parts []*part) []byte {
	var text []byte
	for i, p := range parts {
		if i > 0 {
			if !bytes.HasSuffix(text, []byte("\n")) {
				text = append(text, '\n')
			}
			text = append(text, "---\n"...)
		}
		text = append(text, p.text...)
	}
	return text
}

// storedAs gives a document of a decrypted file its place in the file as it is stored.
func (d document) storedAs(stored document) document {
	d.number, d.line = stored.number, stored.line
	if !bytes.Equal(d.text, stored.text) && parsable(d.text) && parsable(stored.text) {
		d.stored = &stored
	}
	return d
}

func (d document) decryptedTree() (*yaml.Node, *check.Finding) {
	stored, _ := d.stored.parse()
	d.stored = nil
	root, finding := d.parse()
	if root != nil && stored != nil {
		if key, _ := field(stored, "sops"); slices.Contains(stored.Content, key) {
			at := slices.Index(stored.Content, key)
			stored.Content = slices.Delete(stored.Content, at, at+2)
		}
		takeLines(root, stored)
	}
	return root, finding
}

// takeLines gives the nodes of a decrypted document the lines that they are stored on.
// SOPS keeps the order of fields.
func takeLines(node, stored *yaml.Node) {
	node.Line = stored.Line
	for i, item := range node.Content {
		if i < len(stored.Content) {
			takeLines(item, stored.Content[i])
		} else {
			takeLines(item, &yaml.Node{Line: stored.Line})
		}
	}
}
