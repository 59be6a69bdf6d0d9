package workload

import (
	"fmt"
	"strconv"
	"strings"
)

type fields = map[string]any

func manifest(apiVersion, kind, name string, body fields) fields {
	body["apiVersion"], body["kind"] = apiVersion, kind
	body["metadata"] = fields{"name": name, "labels": fields{"team": "shop"}}
	return body
}

// ordered puts an object in a group and after another. Either may be "".
func ordered(object fields, group, after string) fields {
	annotations := fields{}
	if group != "" {
		annotations["kapp.k14s.io/change-group"] = group
	}
	if after != "" {
		annotations["kapp.k14s.io/change-rule"] = "upsert after upserting " + after
	}
	object["metadata"].(fields)["annotations"] = annotations
	return object
}

func configMap(name string, revision int) fields {
	data := fields{"rev": strconv.Itoa(revision)}
	for i := range 12 {
		data[fmt.Sprint("key-", i)] = strings.Repeat("v", 60)
	}
	return manifest("v1", "ConfigMap", name, fields{"data": data})
}

func secret(name string) fields {
	return manifest("v1", "Secret", name, fields{"data": fields{"password": []byte("not-a-secret")}})
}

func access(name string) Workload {
	const rbac = "rbac.authorization.k8s.io"
	return Workload{
		manifest("v1", "ServiceAccount", name, fields{}),
		manifest(rbac+"/v1", "Role", name, fields{
			"rules": []fields{{"apiGroups": []string{""}, "resources": []string{"configmaps"}, "verbs": []string{"get"}}},
		}),
		manifest(rbac+"/v1", "RoleBinding", name, fields{
			"roleRef":  fields{"apiGroup": rbac, "kind": "Role", "name": name},
			"subjects": []fields{{"kind": "ServiceAccount", "name": name}},
		}),
	}
}

func deployment(name string, replicas, revision int) fields {
	var env []fields
	for i := range 8 {
		env = append(env, fields{"name": fmt.Sprint("SETTING_", i), "value": strconv.Itoa(i)})
	}
	app := fields{"app": name}
	return manifest("apps/v1", "Deployment", name, fields{"spec": fields{
		"replicas": replicas,
		"selector": fields{"matchLabels": app},
		"template": fields{"metadata": fields{"labels": app}, "spec": fields{"containers": []fields{{
			"name":      "main",
			"image":     fmt.Sprintf("example.com/%s:%d", name, revision),
			"ports":     []fields{{"containerPort": 8080}},
			"env":       env,
			"resources": fields{"requests": fields{"cpu": "100m", "memory": "64Mi"}},
		}}}},
	}})
}

func job(name string) fields {
	pod := fields{"restartPolicy": "Never", "containers": []fields{{"name": "main", "image": "example.com/task:1"}}}
	return manifest("batch/v1", "Job", name, fields{"spec": fields{"template": fields{"spec": pod}}})
}
