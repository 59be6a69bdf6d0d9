package chart

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	chartv2 "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// knownKey is what a chart says of one key of its values.
type knownKey struct {
	keys map[string]*knownKey
	// preset is the default value.
	preset any
	// declared is set if a schema or Chart.yaml names the key.
	declared bool
	// condition is set if the key switches a dependency on and off.
	condition bool
	// whole is set if a template prints the map or ranges over it, so that any key in it has an effect.
	whole bool
}

// at returns the key at a path, and adds it if need be.
func (p *knownKey) at(path ...string) *knownKey {
	for _, key := range path {
		if p.keys == nil {
			p.keys = map[string]*knownKey{}
		}
		if p.keys[key] == nil {
			p.keys[key] = &knownKey{}
		}
		p = p.keys[key]
	}
	return p
}

var (
	valuesReference = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\.Values\.([\w.]*\w)`) })
	freeFormKey     = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)^global$|(annotations|labels|selector|env|envs|envvars|resources)$`)
	})
)

// addChart adds what a chart and all its subcharts, enabled or not, say of the values below p.
func (p *knownKey) addChart(chart *chartv2.Chart) {
	for _, subchart := range chart.Dependencies() {
		var names []string
		for _, dependency := range chart.Metadata.Dependencies {
			if dependency.Name == subchart.Name() {
				names = append(names, cmp.Or(dependency.Alias, dependency.Name))
			}
		}
		if names == nil {
			names = []string{subchart.Name()}
		}
		for _, name := range names {
			p.at(name).declared = true
			p.at(name).addChart(subchart)
		}
	}
	for _, dependency := range chart.Metadata.Dependencies {
		switches := strings.FieldsFunc(dependency.Condition, func(r rune) bool { return r == ',' || r == ' ' })
		for _, tag := range dependency.Tags {
			switches = append(switches, "tags."+tag)
		}
		for _, path := range switches {
			key := p.at(strings.Split(path, ".")...)
			key.declared, key.condition = true, true
		}
	}
	p.addDefaults(chart.Values)
	var schema map[string]any
	_ = json.Unmarshal(chart.Schema, &schema) // checkSchemas reports one that is damaged.
	p.addSchema(schema)
	for _, template := range chart.Templates {
		p.addTemplate(string(template.Data))
	}
}

func (p *knownKey) addDefaults(value any) {
	p.preset = value
	entries, _ := value.(map[string]any)
	for key, child := range entries {
		p.at(key).addDefaults(child)
	}
}

func (p *knownKey) addSchema(schema map[string]any) {
	p.whole = p.whole || len(object.Map(schema, "additionalProperties")) > 0 || schema["patternProperties"] != nil
	for key := range object.Map(schema, "properties") {
		p.at(key).declared = true
		p.at(key).addSchema(object.Map(schema, "properties", key))
	}
}

func (p *knownKey) addTemplate(text string) {
	for action := range strings.SplitSeq(text, "{{") {
		action, _, _ = strings.Cut(action, "}}")
		for _, match := range valuesReference().FindAllStringSubmatch(action, -1) {
			key := p.at(strings.Split(match[1], ".")...)
			key.whole = key.whole || strings.Contains(action, "toYaml") || strings.Contains(action, "toJson") || strings.Contains(action, "range ")
		}
	}
}

// keyChecker finds values that will not have the effect that the user meant.
type keyChecker struct {
	values Values
	// templates and defaults are the text of the chart and its subcharts.
	templates, defaults string
	findings            check.Findings
}

func (c *Chart) checkKeys(values Values) check.Findings {
	if len(values.merged) == 0 {
		return nil
	}
	checker := keyChecker{values: values}
	checker.templates, checker.defaults = chartTexts(c.helm)
	var top knownKey
	top.addChart(c.helm)
	checker.walk(values.merged, &top, nil)
	return checker.findings
}

// chartTexts returns the templates of a chart and its subcharts, and their defaults with the comments, and schemas.
func chartTexts(chart *chartv2.Chart) (templates, defaults string) {
	var code, data []string
	for _, file := range chart.Templates {
		code = append(code, string(file.Data))
	}
	for _, file := range chart.Raw {
		if file.Name == "values.yaml" || file.Name == "values.schema.json" {
			data = append(data, string(file.Data))
		}
	}
	for _, subchart := range chart.Dependencies() {
		templates, defaults = chartTexts(subchart)
		code, data = append(code, templates), append(data, defaults)
	}
	return strings.Join(code, "\n"), strings.Join(data, "\n")
}

func (k *keyChecker) walk(given map[string]any, p *knownKey, parent []string) {
	for _, key := range slices.Sorted(maps.Keys(given)) {
		path, known := append(slices.Clip(parent), key), p.keys[key]
		if known == nil {
			if meant := k.meant(key, p); meant != "" {
				k.warn(CodeValuesKey, path, "is not a key that the chart knows", fmt.Sprintf("did you mean %q?", meant))
			}
			continue
		}
		k.checkType(given[key], known, path)
		if child, isMap := given[key].(map[string]any); isMap && !freeFormKey().MatchString(key) {
			k.walk(child, known, path)
		}
	}
}

// meant returns the key that an unknown one is a misspelling of, or "". It would rather miss one than be wrong.
func (k *keyChecker) meant(key string, p *knownKey) string {
	if p.whole || key == "global" {
		return ""
	}
	near := check.Nearest(key, slices.Sorted(maps.Keys(p.keys)))
	// A default that nothing reads by name is only an entry of a free-form map.
	if near == "" || !p.keys[near].declared && !namesKey(k.templates, near) {
		return ""
	}
	asDefault := regexp.MustCompile(`(?m)(^|[\s#{,])` + regexp.QuoteMeta(key) + `:`)
	if namesKey(k.templates, key) || namesKey(k.defaults, key) || asDefault.MatchString(k.defaults) {
		return ""
	}
	return near
}

// namesKey reports whether text has a key after a dot or in quotes.
func namesKey(text, key string) bool {
	for _, before := range []string{".", `"`} {
		for _, after := range strings.Split(text, before+key)[1:] {
			if after == "" || strings.ContainsRune(" \t\r\n.\"),|}", rune(after[0])) {
				return true
			}
		}
	}
	return false
}

// checkType gives the warnings that Helm logs while it merges, without the values.
func (k *keyChecker) checkType(value any, p *knownKey, path []string) {
	_, isBool := value.(bool)
	_, isMap := value.(map[string]any)
	presetMap, presetIsMap := p.preset.(map[string]any)
	// Charts write any of these for "not set".
	unset := p.preset == nil || p.preset == "" || p.preset == false || object.Equal(p.preset, []any{})
	switch {
	case value == nil:
	case p.condition && !isBool:
		k.warn(CodeValuesType, path, "is not a boolean, so it switches no dependency on or off", "write true or false, without quotes")
	case !isMap && len(presetMap) > 0:
		k.warn(CodeValuesType, path, "is not a map, but the chart's default is", "write its keys below it")
	case isMap && !presetIsMap && !unset:
		k.warn(CodeValuesType, path, "is a map, but the chart's default is not", "compare it with the chart's values.yaml")
	}
}

func (k *keyChecker) warn(code check.Code, path []string, problem, remedy string) {
	k.findings = append(k.findings, check.Finding{
		Code: code, Severity: check.Warning, Position: k.values.locate(path), Message: describeKey(path) + " " + problem, Remedy: remedy,
	})
}
