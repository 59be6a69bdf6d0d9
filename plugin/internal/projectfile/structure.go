package projectfile

import (
	"fmt"
	"slices"
)

// app is an app as it is written, before any environment.
type app struct {
	Named
	settings settings
}

// environment is an environment as it is written.
type environment struct {
	Named
	contexts []Named
	// overrides is keyed by the name of an app.
	overrides map[string]settings
}

func (r *reader) file(root node) *File {
	r.constant(root, "apiVersion", APIVersion)
	r.constant(root, "kind", Kind)
	// A manifest that was named by mistake would only get an error for each of its keys.
	if kind, _ := root.field("kind"); is[string](kind) && kind.value != Kind && !slices.Contains(root.keys(), "apps") {
		return nil
	}
	r.allowOnly(root, "apiVersion", "kind", "name", "apps", "environments")
	file := &File{name: r.name(root, projectName).Name, keys: r.keys, apps: r.apps(root)}
	list, found := root.field("environments")
	file.environmentsAt = list.position()
	if found {
		file.environments = r.environments(list)
	}
	for _, app := range file.apps {
		r.checkInput(app, file.environments)
	}
	return file
}

func (r *reader) constant(root node, key, want string) {
	switch field, found := root.field(key); {
	case !found:
		r.fail(field.position(), key+" is missing", fmt.Sprintf("add %q", key+": "+want))
	case field.value != want:
		r.fail(field.position(), key+" is not that of a project", fmt.Sprintf("write %q, or name another file", key+": "+want))
	}
}

func (r *reader) apps(root node) []app {
	const remedy = `list each app under apps, beginning with "- name: NAME"`
	list, _ := root.field("apps")
	if list.value == nil || list.isEmptyList() {
		r.fail(list.position(), "the project has no apps", remedy)
		return nil
	}
	items := r.maps(list, remedy)
	apps, first := make([]app, len(items)), map[string]Named{}
	for i, item := range items {
		apps[i].Named = r.name(item, appName)
		r.once(first, "app", apps[i].Named)
		r.appNames = append(r.appNames, apps[i].Name)
	}
	for i, item := range items {
		apps[i].settings = r.settings(item, "name")
	}
	return apps
}

func (r *reader) environments(list node) []environment {
	var environments []environment
	first := map[string]Named{}
	for _, item := range r.maps(list, `list each environment, beginning with "- name: NAME"`) {
		r.allowOnly(item, "name", "contexts", "apps")
		e := environment{Named: r.name(item, environmentName), contexts: r.contexts(item)}
		r.once(first, "environment", e.Named)
		if apps, found := item.field("apps"); found {
			e.overrides = r.overrides(apps)
		}
		environments = append(environments, e)
	}
	return environments
}

func (r *reader) contexts(environment node) []Named {
	list, _ := environment.field("contexts")
	if list.value == nil || list.isEmptyList() {
		r.fail(list.position(), "the environment has no contexts", "name its contexts of the kubeconfig, as contexts: [NAME]")
		return nil
	}
	contexts, first := r.texts(list), map[string]Named{}
	for _, context := range contexts {
		r.once(first, "context", context)
	}
	return contexts
}

func (r *reader) overrides(apps node) map[string]settings {
	const remedy = "map each app's name to the keys that differ here, as NAME: {enabled: false}"
	expect[map[string]any](r, apps, remedy)
	overrides := map[string]settings{}
	for _, name := range apps.keys() {
		field, _ := apps.field(name)
		r.checkKnown(Named{name, field.position()})
		if _, ok := expect[map[string]any](r, field, remedy); ok {
			overrides[name] = r.settings(field)
		}
	}
	return overrides
}

// checkInput reports an app that has nothing to deploy somewhere. It may leave its input to the environments.
func (r *reader) checkInput(app app, environments []environment) {
	const remedy = "give it files, kustomize or chart, or write enabled: false"
	message := fmt.Sprintf("app %.253q has nothing to deploy", app.Name)
	if len(environments) == 0 && app.settings.lacksInput() {
		r.fail(app.Position, message, remedy)
	}
	for _, e := range environments {
		if app.settings.with(e.overrides[app.Name]).lacksInput() {
			r.fail(app.Position, fmt.Sprintf("%s in environment %.253q", message, e.Name), remedy)
		}
	}
}
