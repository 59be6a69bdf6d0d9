package projectfile

import (
	"cmp"
	"maps"
	"slices"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// settings are the keys of an app, or those that an environment changes. The zero value sets nothing.
type settings struct {
	namespace string
	enabled   *bool
	needs     *[]Named
	// flags is keyed by Key.Name.
	flags map[string]setting
	// incomplete says that a key had an error, and may be missing only for that reason.
	incomplete bool
}

// setting is what the file gives one flag.
type setting struct {
	key      Key
	values   []value
	position object.Position
}

// settings reads the keys of an app, but for those that the caller has read.
func (r *reader) settings(n node, alreadyRead ...string) settings {
	s, before := settings{flags: map[string]setting{}}, len(r.findings)
	for _, name := range n.keys() {
		field, _ := n.field(name)
		i := slices.IndexFunc(r.keys, func(key Key) bool { return key.Name == name || key.CommandLine && key.Flag == name })
		switch {
		case slices.Contains(alreadyRead, name):
		case name == "namespace":
			s.namespace = r.validName(field, namespaceName)
		case name == "enabled":
			s.enabled = new(r.boolean(field))
		case name == "needs":
			s.needs = new(r.texts(field))
			for _, need := range *s.needs {
				r.checkKnown(need)
			}
		case i < 0:
			r.unknownKey(n, name, append(r.settingNames(), alreadyRead...), "an app takes namespace, needs, enabled, and the flags of deploy in camel case")
		case r.keys[i].CommandLine:
			r.fail(field.position(), name+" belongs on the command line", "remove it, and pass --"+r.keys[i].Flag)
		default:
			s.flags[name] = setting{r.keys[i], r.values(field, r.keys[i]), field.position()}
		}
	}
	s.incomplete = len(r.findings) > before
	return s
}

func (r *reader) settingNames() []string {
	names := []string{"namespace", "needs", "enabled"}
	for _, key := range r.keys {
		if !key.CommandLine {
			names = append(names, key.Name)
		}
	}
	return names
}

// with returns the settings as an environment changes them.
func (s settings) with(override settings) settings {
	flags := maps.Clone(s.flags)
	for name, flag := range override.flags {
		if flag.key.Appends {
			flag.values = slices.Concat(flags[name].values, flag.values)
		}
		flags[name] = flag
	}
	return settings{
		namespace:  cmp.Or(override.namespace, s.namespace),
		enabled:    cmp.Or(override.enabled, s.enabled),
		needs:      cmp.Or(override.needs, s.needs),
		flags:      flags,
		incomplete: s.incomplete || override.incomplete,
	}
}

func (s settings) isEnabled() bool { return s.enabled == nil || *s.enabled }

// has reports whether a key has a value. An environment takes one away with "" or [].
func (s settings) has(key string) bool {
	return slices.ContainsFunc(s.flags[key].values, func(v value) bool { return v.text != "" })
}

func (s settings) lacksInput() bool {
	return s.isEnabled() && !s.incomplete && !s.has(filesKey) && !s.has(kustomizeKey) && !s.has(chartKey)
}
