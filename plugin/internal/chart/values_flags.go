package chart

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"

	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/strvals"

	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

func (v *Values) addFlags(ctx context.Context, sources ValueSources) check.Findings {
	var findings check.Findings
	// Each argument is parsed twice, and standard input can be read only once.
	contents := map[string]string{}
	read := func(path []rune) (any, error) {
		name := string(path)
		if _, known := contents[name]; !known {
			file, unread := readValuesFile(ctx, name, sources.Stdin)
			contents[name], findings = string(file.Data), append(findings, unread...)
		}
		return contents[name], nil
	}
	for _, flag := range []struct {
		name      string
		arguments []string
		parse     func(argument string, into map[string]any) error
	}{
		{"--set-json", sources.JSON, parseSetJSON},
		{"--set", sources.Set, strvals.ParseInto},
		{"--set-string", sources.String, strvals.ParseIntoString},
		{"--set-file", sources.File, func(argument string, into map[string]any) error { return strvals.ParseIntoFile(argument, into, read) }},
		{"--set-literal", sources.Literal, strvals.ParseLiteralInto},
	} {
		for i, argument := range flag.arguments {
			layer := &object.Object{Content: map[string]any{}, Source: object.Source{Position: object.Position{File: flag.name}}}
			if err := errors.Join(flag.parse(argument, layer.Content), flag.parse(argument, v.merged)); err != nil {
				findings = append(findings, badArgument(flag.name, i+1, argument, err))
			}
			v.layers = append(v.layers, layer)
		}
	}
	return findings
}

// parseSetJSON takes KEY=JSON, or a whole object.
func parseSetJSON(argument string, into map[string]any) error {
	if !isJSONObject(argument) {
		return strvals.ParseJSON(argument, into)
	}
	var content map[string]any
	if err := json.Unmarshal([]byte(argument), &content); err != nil {
		return err
	}
	maps.Copy(into, loader.MergeMaps(into, content))
	return nil
}

func isJSONObject(argument string) bool { return strings.HasPrefix(strings.TrimSpace(argument), "{") }

// badArgument words the parser's error anew, since what that quotes as a key is often the rest of a value with a comma.
func badArgument(flag string, number int, argument string, err error) check.Finding {
	subject := fmt.Sprintf("argument %d", number)
	if key, _, found := strings.Cut(argument, "="); found && !isJSONObject(argument) {
		subject = fmt.Sprintf("the argument that starts with the key %.253q", key)
	}
	problem, remedy := "is not valid JSON", "write KEY=JSON or one JSON object, with strings in double quotes"
	switch text := err.Error(); {
	case strings.HasPrefix(text, "key "):
		problem, remedy = "has a key without a value", `write KEY=VALUE, and a comma in a value as \, or use --set-literal`
	case strings.HasPrefix(text, "unable to parse key"):
		problem, remedy = "takes an earlier value for a map or a list, which it is not", "set that value as a whole"
	case strings.HasPrefix(text, "list must"):
		problem, remedy = "has a list that is never closed", "end it with }, or use --set-literal for a value that starts with {"
	case strings.Contains(text, "nested level"):
		problem, remedy = fmt.Sprintf("has a key of more than %d levels", strvals.MaxNestedNameLevel), "use --values"
	case strings.Contains(text, "index") || flag != "--set-json":
		problem, remedy = "has an invalid list index", fmt.Sprintf("write KEY[N]=VALUE, with N from 0 to %d", strvals.MaxIndex)
	}
	return check.Finding{
		Code: CodeSetFlag, Severity: check.Error, Position: object.Position{File: flag},
		Message: subject + " " + problem, Remedy: remedy,
	}
}
