package workload

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// definition is a CRD with the fields that the chart's resources set, and so many settings that none does.
func definition(kind string, settings, revision int) fields {
	const group = "monitoring.example.com"
	text := fields{"type": "string"}
	labels := fields{"type": "object", "additionalProperties": text}
	spec := schemas{rand.New(rand.NewPCG(uint64(settings), uint64(len(kind))))}.properties(settings)
	spec["interval"] = text
	spec["selector"] = objectOf(fields{"matchLabels": labels})
	spec["endpoints"] = listOf(objectOf(fields{"port": text, "path": text}))
	spec["rules"] = listOf(objectOf(fields{"name": text, "query": text, "labels": labels}))
	for i := range revision {
		spec[fmt.Sprint("sinceVersion", i+1)] = text
	}
	plural := strings.ToLower(kind) + "s"
	return manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", plural+"."+group, fields{"spec": fields{
		"group": group,
		"scope": "Namespaced",
		"names": fields{"kind": kind, "plural": plural},
		"versions": []fields{{
			"name": "v1", "served": true, "storage": true,
			"schema": fields{"openAPIV3Schema": objectOf(fields{"spec": objectOf(spec)})},
		}},
	}})
}

func objectOf(properties fields) fields { return fields{"type": "object", "properties": properties} }

func listOf(items fields) fields { return fields{"type": "array", "items": items} }

// schemas makes up OpenAPI schemas, the same ones for the same seed.
type schemas struct{ *rand.Rand }

// The vocabulary is small because Helm must fit the whole chart, compressed, in one Secret.
var (
	subjects  = strings.Fields("alert client cluster proxy query remote replica sample shard storage target volume")
	aspects   = strings.Fields("Address Auth Buffer Filter Header Limit Mode Policy Retention Source Timeout Window")
	sentences = []string{
		"When it is left out, the operator takes the value from the enclosing section.",
		"A change takes effect at the next reload, and does not restart any pod.",
		"It must name something in the same namespace as this resource.",
		"Larger values use more memory on every replica, so raise the limits with it.",
		"Servers that are too old to know it ignore it, and log a warning at start-up.",
	}
)

// properties spreads so many scalar settings over nested objects and lists.
func (s schemas) properties(settings int) fields {
	properties := fields{}
	largest := max(1, settings/3)
	for settings > 0 {
		subject, aspect := subjects[s.IntN(len(subjects))], aspects[s.IntN(len(aspects))]
		if properties[subject+aspect] != nil {
			continue
		}
		size := min(settings, 1+s.IntN(largest))
		schema := s.schema(size)
		first := s.IntN(len(sentences) - 1)
		schema["description"] = fmt.Sprintf("Sets the %s of each %s.\n%s", strings.ToLower(aspect), subject, strings.Join(sentences[first:first+2], "\n"))
		properties[subject+aspect] = schema
		settings -= size
	}
	return properties
}

func (s schemas) schema(settings int) fields {
	switch {
	case settings == 1:
		return []fields{
			{"type": "string"},
			{"type": "string", "pattern": "^[0-9]+(ms|s|m|h)$"},
			{"type": "string", "enum": []string{"Always", "Never", "OnChange"}},
			{"type": "integer", "format": "int32", "minimum": 0},
			{"type": "boolean"},
		}[s.IntN(5)]
	case s.IntN(4) == 0:
		return listOf(objectOf(s.properties(settings)))
	default:
		return objectOf(s.properties(settings))
	}
}
