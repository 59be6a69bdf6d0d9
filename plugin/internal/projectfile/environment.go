package projectfile

import (
	"fmt"
	"slices"

	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Environment is a project as it goes to some clusters. A file without environments gives no Name and no Contexts.
type Environment struct {
	Project, Name string
	Contexts      []Named
	// Apps holds those that are enabled, in the order of the file.
	Apps []App
}

// App is an app with its environment's changes.
type App struct {
	// Namespace may be empty.
	Name, Namespace string
	Position        object.Position
	Needs           []Named
	Flags           []Flag
}

// Flag is what the file gives a flag of deploy.
type Flag struct {
	// Name is the flag's, such as "chart-version".
	Name string
	// Values has one value unless the flag is a list. Those are the list's items, which may hold
	// commas, so they are for pflag.SliceValue and not for Set.
	Values   []string
	Position object.Position
}

// Environment returns the environment of a name, which is empty for a file that has none.
// It checks that the paths of its apps exist. If there are findings, the Environment is nil.
func (f *File) Environment(name string) (*Environment, check.Findings) {
	chosen, findings := f.choose(name)
	if findings != nil {
		return nil, findings
	}
	apps := map[string]settings{}
	for _, app := range f.apps {
		apps[app.Name] = app.settings.with(chosen.overrides[app.Name])
	}
	result := &Environment{Project: f.name, Name: name, Contexts: slices.Clone(chosen.contexts)}
	for _, app := range f.apps {
		s := apps[app.Name]
		if !s.isEnabled() {
			continue
		}
		flags, missing := f.flags(s)
		findings = append(findings, missing...)
		result.Apps = append(result.Apps, App{Name: app.Name, Namespace: s.namespace, Position: app.Position, Needs: enabledNeeds(s, apps), Flags: flags})
	}
	if findings != nil {
		return nil, findings.Sorted()
	}
	return result, nil
}

func (f *File) choose(name string) (environment, check.Findings) {
	var names []string
	for _, e := range f.environments {
		if e.Name == name {
			return e, nil
		}
		names = append(names, e.Name)
	}
	message, remedy := fmt.Sprintf("unknown environment %q", name), "give -e "+oneOf(names)
	switch {
	case name == "" && names == nil:
		return environment{}, nil
	case name == "":
		message = "no environment was chosen"
	case names == nil:
		remedy = "the project has none, so leave out -e"
	}
	return environment{}, check.Findings{invalid(f.environmentsAt, message, remedy)}
}

func enabledNeeds(app settings, apps map[string]settings) (needs []Named) {
	if app.needs == nil {
		return nil
	}
	for _, need := range *app.needs {
		if apps[need.Name].isEnabled() {
			needs = append(needs, need)
		}
	}
	return needs
}

// flags returns an app's flags in the order of the keys, and a finding for each path that is missing.
func (f *File) flags(app settings) (flags []Flag, missing check.Findings) {
	for _, key := range f.keys {
		given, found := app.flags[key.Name]
		if !found {
			continue
		}
		flag := Flag{Name: key.Flag, Position: given.position}
		for _, v := range given.values {
			if f.isPath(v, key, app) {
				v.text = f.join(v.text)
				missing = append(missing, checkExists(v, key)...)
			}
			flag.Values = append(flag.Values, v.argument(key.Type))
		}
		flags = append(flags, flag)
	}
	return flags, missing
}
