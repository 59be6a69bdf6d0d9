package object

import "strings"

// AppLabel is the label that makes an object part of an app.
type AppLabel struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

// String returns "key=value", which is also a label selector.
func (l AppLabel) String() string { return l.Key + "=" + l.Value }

// Marks reports whether o carries the label.
func (l AppLabel) Marks(o *Object) bool {
	value, found := o.Label(l.Key)
	return found && value == l.Value
}

// Identity returns the value that AnnotationIdentity should have on the object.
func (o *Object) Identity() string {
	return "v1;" + o.Key().String() + ";" + o.APIVersion()
}

// StoredIdentity returns the key and API version that AnnotationIdentity names.
func (o *Object) StoredIdentity() (key Key, apiVersion string, ok bool) {
	identity, _ := o.Annotation(AnnotationIdentity)
	rest, versioned := strings.CutPrefix(identity, "v1;")
	// RBAC names may hold a semicolon; an API version cannot.
	cut := strings.LastIndexByte(rest, ';')
	if !versioned || cut < 0 {
		return Key{}, "", false
	}
	key, ok = ParseKey(rest[:cut])
	return key, rest[cut+1:], ok
}

// HasOwnIdentity tells an object that a deploy wrote from a copy that only
// inherited its labels and annotations, such as a Deployment's ReplicaSet.
// kapp's first write of a generateName object names it "prefix*".
func (o *Object) HasOwnIdentity() bool {
	stored, _, ok := o.StoredIdentity()
	own := o.Key()
	if !ok {
		// kubectl rollout undo gives a Deployment the annotations of an old ReplicaSet, which may predate its adoption.
		return o.Is(Deployment) && o.Text("metadata", "labels", LabelAssociation) == own.Association()
	}
	return stored == own || o.GenerateName() != "" && stored == own.Named(o.GenerateName()+"*")
}

// IsReference reports whether a manifest only refers to an object that something else manages.
func (o *Object) IsReference() bool {
	return o.HasAnnotation(AnnotationExists) || o.HasAnnotation(AnnotationNoop)
}
