// Package workload generates the apps that the benchmark and some tests deploy.
package workload

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/yaml"
)

// Workload is an app's objects, in an order in which they can be created.
type Workload []map[string]any

// Release is eight objects: configuration and access, a migration Job, then a
// Deployment, then a smoke test. Each revision has Jobs of its own.
func Release(revision int) Workload {
	suffix := "-" + strconv.Itoa(revision)
	return slices.Concat(Workload{configMap("web", revision), secret("web")}, access("web"), Workload{
		ordered(job("migrate"+suffix), "migrations", ""),
		ordered(deployment("web", 2, revision), "web", "migrations"),
		ordered(job("smoke"+suffix), "", "web"),
	})
}

// Chain is Deployments of one pod, each ordered after the one before.
func Chain(length int) Workload {
	var w Workload
	previous := ""
	for i := range length {
		name := fmt.Sprint("step-", i)
		w = append(w, ordered(deployment(name, 1, 1), name, previous))
		previous = name
	}
	return w
}

// Wide is size/10 services of ten objects each, without pods. Revisions differ in one ConfigMap.
func Wide(size, revision int) Workload {
	var w Workload
	for i := range size / 10 {
		name := fmt.Sprint("svc-", i)
		app := fields{"app": name}
		w = append(w, configMap(name, revision), configMap(name+"-flags", 1), configMap(name+"-routes", 1), secret(name))
		w = append(w, access(name)...)
		w = append(w,
			manifest("networking.k8s.io/v1", "NetworkPolicy", name, fields{"spec": fields{"podSelector": fields{"matchLabels": app}}}),
			manifest("v1", "Service", name, fields{"spec": fields{"clusterIP": "None", "selector": app, "ports": []fields{{"port": 8080}}}}),
			deployment(name, 0, 1))
		revision = 1
	}
	return w
}

// Groups is two groups of ConfigMaps of this size, the second ordered after the first.
func Groups(size int) Workload {
	w := make(Workload, 2*size)
	for i := range size {
		w[i] = ordered(configMap(fmt.Sprint("first-", i), 1), "first", "")
		w[size+i] = ordered(configMap(fmt.Sprint("second-", i), 1), "second", "first")
	}
	return w
}

// Large is one ConfigMap that holds so many bytes of text. Revisions differ in every hundredth line.
func Large(bytes, revision int) Workload {
	var text strings.Builder
	for line := 0; text.Len() < bytes; line++ {
		value := 0
		if line%100 == 0 {
			value = revision
		}
		fmt.Fprintf(&text, "setting-%07d = %031d\n", line, value)
	}
	return Workload{manifest("v1", "ConfigMap", "large", fields{"data": fields{"settings": text.String()}})}
}

// YAML returns the objects as block-style documents.
func (w Workload) YAML() string { return w.encode(yaml.Marshal, "---\n", "") }

// JSONLines returns the objects as JSON, one a line.
func (w Workload) JSONLines() string { return w.encode(json.Marshal, "", "\n") }

func (w Workload) encode(marshal func(any) ([]byte, error), before, after string) string {
	var text strings.Builder
	for _, object := range w {
		data, err := marshal(object)
		if err != nil {
			panic(err) // Maps of strings and numbers always encode.
		}
		text.WriteString(before + string(data) + after)
	}
	return text.String()
}
