package inspect

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Branch is an object's place in a tree.
type Branch struct {
	Object *object.Object
	// Root is the object at depth 0 that this one descends from, or this one itself.
	Root  object.Key
	Depth int

	// chain leads from the topmost owner to the object itself.
	chain []*object.Object
}

// Tree orders objects so that each one that a deploy wrote precedes what the cluster made of it.
// An object descends from its owners, and from the written object whose association label it shares.
func Tree(objects []*object.Object) []Branch {
	byUID := map[string]*object.Object{}
	written := map[string]*object.Object{}
	for _, o := range objects {
		byUID[o.UID()] = o
		if association, labelled := o.Label(object.LabelAssociation); labelled && o.HasOwnIdentity() {
			written[association] = o
		}
	}
	branches := make([]Branch, len(objects))
	for i, o := range objects {
		chain := owners(o, byUID)
		root, depth := chain[0], len(chain)-1
		if association, _ := root.Label(object.LabelAssociation); !root.HasOwnIdentity() && written[association] != nil {
			root, depth = written[association], depth+1
		}
		branches[i] = Branch{Object: o, Root: root.Key(), Depth: depth, chain: chain}
	}
	slices.SortStableFunc(branches, func(a, b Branch) int {
		return cmp.Or(a.Root.Compare(b.Root), min(a.Depth, 1)-min(b.Depth, 1), slices.CompareFunc(a.chain, b.chain, compareLinks))
	})
	return branches
}

// owners follows owner references up to a written object, as far as they stay within the app.
func owners(o *object.Object, byUID map[string]*object.Object) []*object.Object {
	chain := []*object.Object{o}
	for !chain[0].HasOwnIdentity() {
		references := chain[0].Owners()
		i := slices.IndexFunc(references, func(owner object.Owner) bool {
			return byUID[owner.UID] != nil && !slices.Contains(chain, byUID[owner.UID])
		})
		if i < 0 {
			break
		}
		chain = slices.Insert(chain, 0, byUID[references[i].UID])
	}
	return chain
}

func compareLinks(a, b *object.Object) int {
	x, y := a.Key(), b.Key()
	return cmp.Or(strings.Compare(x.Namespace, y.Namespace), strings.Compare(x.Group, y.Group),
		strings.Compare(x.Kind, y.Kind), strings.Compare(x.Name, y.Name))
}
