package revision

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Version is the newest format that this release reads.
const Version = 2

const (
	// LabelApp holds the value of the app's label. Under a key of its own, it keeps revisions out of the app.
	LabelApp = object.Prefix + "revision-of"
	// annotationHeader is on each of a revision's Secrets, so that a history is read from metadata alone.
	annotationHeader = object.Prefix + "revision"
	secretType       = object.Prefix + "revision"
	dataKey          = "content"
	namePrefix       = "kapp-revision-"

	// The first Secret is written again with the outcome, so it is kept small. The others nearly fill a Secret's 1 MiB.
	firstPartSize = 256 << 10
	partSize      = 960 << 10
)

// Outcome is how a revision's deploy ended.
type Outcome string

// The outcomes.
const (
	// Unfinished is that of a deploy that is running, or was killed.
	Unfinished Outcome = "unfinished"
	Succeeded  Outcome = "succeeded"
	Failed     Outcome = "failed"
)

// Summary says what a revision shipped, and why.
type Summary struct {
	// Action is the command, as in "deploy" or "rollback to 3", and Description counts its operations.
	Action      string `json:"action"`
	Description string `json:"description,omitempty"`
	// Message is --message.
	Message string `json:"message,omitempty"`

	// AwaitedCustomResources is --wait-custom-resources, which status then goes by too.
	AwaitedCustomResources bool `json:"awaitedCustomResources,omitempty"`

	Chart        string `json:"chart,omitempty"`
	ChartVersion string `json:"chartVersion,omitempty"`
	AppVersion   string `json:"appVersion,omitempty"`
}

// Header describes a revision. It holds nothing of the manifests.
type Header struct {
	Number int `json:"number"`
	// User is the name that the cluster knows, and Client the local user and host.
	User   string `json:"user,omitempty"`
	Client string `json:"client,omitempty"`
	Summary

	StartedAt  time.Time `json:"startedAt"`
	FinishedAt time.Time `json:"finishedAt,omitzero"`
	Outcome    Outcome   `json:"outcome"`
	// Change is the start of the record's last change, which ties the revision to that.
	Change time.Time `json:"change,omitzero"`
}

// Is reports whether the revision is that of the release that started at the given time.
func (h Header) Is(release time.Time) bool {
	return !release.IsZero() && (h.StartedAt.Equal(release) || h.Change.Equal(release))
}

// part is the value of annotationHeader. Only the first part's outcome is kept up to date.
type part struct {
	Version int `json:"version"`
	Header
	Part  int `json:"part"`
	Parts int `json:"parts"`
}

// partOf fills in what it can of an annotation that is damaged or of another version.
func partOf(secret *object.Object) (part, error) {
	var p part
	text, _ := secret.Annotation(annotationHeader)
	err := json.Unmarshal([]byte(text), &p)
	if p.Number == 0 {
		// The name has the number too, and a new revision must not collide with it.
		var id string
		_, _ = fmt.Sscanf(secret.Name(), namePrefix+"%12s-%d", &id, &p.Number)
	}
	if p.Version > Version {
		return p, fmt.Errorf("it has format version %d, and this release reads %d; upgrade kubectl-kapp", p.Version, Version)
	}
	if err != nil || p.Version < 1 {
		return p, fmt.Errorf("the annotation %s of Secret '%s' is damaged", annotationHeader, secret.Name())
	}
	return p, nil
}

func (p part) mark(secret *object.Object) {
	text, _ := json.Marshal(p) // Only a year beyond 9999 could fail.
	secret.SetAnnotation(annotationHeader, string(text))
}

// Split returns the Secrets that store a revision, given its compressed content.
func Split(namespace string, app object.AppLabel, header Header, content Compressed) []*object.Object {
	compressed := content.Data
	first := min(len(compressed), firstPartSize)
	chunks := slices.AppendSeq([][]byte{compressed[:first]}, slices.Chunk(compressed[first:], partSize))
	// A label's value need not be a valid name, and the app's name may change.
	id := sha256.Sum256([]byte(app.String()))
	secrets := make([]*object.Object, len(chunks))
	for i, chunk := range chunks {
		secret := object.New(map[string]any{
			"apiVersion": "v1", "kind": object.Secret.Kind, "type": secretType,
			"data": map[string]any{dataKey: base64.StdEncoding.EncodeToString(chunk)},
		})
		secret.SetNamespace(namespace)
		secret.SetName(fmt.Sprintf(namePrefix+"%x-%d-%d", id[:6], header.Number, i+1))
		secret.SetLabel(LabelApp, app.Value)
		part{Version: content.Version, Header: header, Part: i + 1, Parts: len(chunks)}.mark(secret)
		secrets[i] = secret
	}
	return secrets
}

// Close gives a revision's first Secret the outcome of its deploy.
func Close(first *object.Object, outcome Outcome, at time.Time) error {
	p, err := partOf(first)
	if err == nil {
		p.Outcome, p.FinishedAt = outcome, at
		p.mark(first)
	}
	return err
}

// Join reads a revision from all its Secrets, in any order.
func Join(secrets []*object.Object) (*Content, error) {
	found := Group(secrets)
	if len(found) != 1 {
		return nil, errors.New("its Secrets are not those of one revision")
	}
	if err := found[0].Err; err != nil {
		return nil, err
	}
	var compressed []byte
	for _, secret := range found[0].Secrets {
		var err error
		if compressed, err = base64.StdEncoding.AppendDecode(compressed, []byte(secret.Text("data", dataKey))); err != nil {
			return nil, fmt.Errorf("Secret '%s' is damaged: %w", secret.Name(), err)
		}
	}
	content, err := decompress(compressed)
	if err != nil {
		return nil, fmt.Errorf("its content is damaged: %w", err)
	}
	return content, nil
}
