package merge

import "slices"

// dropExcluded removes the kept fields of a map that cannot be set together with one that the manifest adds.
func (m *merger) dropExcluded(n *node, after, write map[string]any) {
	wanted, _ := n.wanted.(map[string]any)
	live, _ := n.live.(map[string]any)
	var added, kept []string
	for key, value := range write {
		switch set := n.shape.valueIn(wanted, key) != nil; {
		case set && live[key] == nil:
			added = append(added, key)
		case !set && value != nil:
			kept = append(kept, key)
		}
	}
	if len(added) == 0 {
		return
	}
	for _, key := range kept {
		field := n.field(key)
		path := field.path()
		excluded := slices.ContainsFunc(added, func(own string) bool { return excludes(n.shape.typeName, own, key) })
		if excluded || slices.Contains(m.dropped, path.String()) {
			delete(after, key)
			delete(write, key)
			by, foreign := field.owners.within(manual, controller)
			m.edits = append(m.edits, edit{path: path, drift: foreign, by: by})
		} else if n.shape.form == anyForm {
			// Only the server knows a custom resource's rules.
			m.maybeExcluded = append(m.maybeExcluded, path.String())
		}
	}
}

// excludes reports whether a built-in type allows only one of two fields.
func excludes(typeName, a, b string) bool {
	bothOf := func(keys ...string) bool { return slices.Contains(keys, a) && slices.Contains(keys, b) }
	switch typeName {
	case "EnvVarSource", "LifecycleHandler", "VolumeProjection", "IngressBackend", "ServiceBackendPort":
		return true
	case "Volume", "EnvVar", "PodResourceClaim":
		return a != "name" && b != "name"
	case "Probe":
		return bothOf("exec", "httpGet", "tcpSocket", "grpc")
	case "VolumeMount":
		return bothOf("subPath", "subPathExpr")
	case "PodDisruptionBudgetSpec":
		return bothOf("minAvailable", "maxUnavailable")
	case "WebhookClientConfig":
		return bothOf("url", "service")
	}
	return false
}
