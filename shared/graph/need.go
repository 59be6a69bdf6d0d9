package graph

import "github.com/kubectlkapp/kubectl-kapp/shared/object"

// Need puts some nodes before others, for a caller whose nodes have no rules of their own, such as whole apps.
type Need struct {
	Earlier, Later []int
	// Origin, Text and Position make the edges' reason.
	Origin   Origin
	Text     string
	Position object.Position
	// Optional drops a pair that would close a cycle. Earlier needs take precedence.
	Optional bool
}

func needLinks(needs []Need, optional bool) (links []link) {
	for _, need := range needs {
		var l link
		for _, node := range need.Earlier {
			l.earlier = append(l.earlier, arc{vertex: node})
		}
		for _, node := range need.Later {
			l.later = append(l.later, arc{node, &Reason{Origin: need.Origin, Text: need.Text, position: need.Position}})
		}
		if need.Optional == optional && !l.empty() {
			links = append(links, l)
		}
	}
	return links
}
