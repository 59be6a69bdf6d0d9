package manifest

import (
	"math"
	"strconv"
	"strings"

	yamlv2 "go.yaml.in/yaml/v2"
	"go.yaml.in/yaml/v3"
)

const tagString = "!!str"

// scalar reads a node by the YAML 1.1 rules of kubectl's library, not by those
// of the library that parsed it. A test compares the result with kubectl's.
func scalar(node *yaml.Node) (value any, valid bool) {
	switch {
	case node.Style == 0:
		return plain(node.Value), true
	case node.Style&yaml.TaggedStyle == 0:
		return node.Value, true
	}
	switch node.Tag {
	case "!!binary", "!!bool", "!!float", "!!int", "!!null", "!!timestamp":
		// These are rare enough to leave to kubectl's library. Its error would quote the value.
		if yamlv2.Unmarshal([]byte(node.Tag+" "+strconv.Quote(node.Value)), &value) != nil {
			return nil, false
		}
		switch decoded := value.(type) {
		case int:
			return int64(decoded), true
		case string:
			// JSON replaces each byte that is not UTF-8.
			return string([]rune(decoded)), true
		}
		return value, true
	}
	return node.Value, true
}

// plain reads an unquoted scalar.
func plain(text string) any {
	switch text {
	case "", "~", "null", "Null", "NULL":
		return nil
	case "true", "True", "TRUE", "y", "Y", "yes", "Yes", "YES", "on", "On", "ON":
		return true
	case "false", "False", "FALSE", "n", "N", "no", "No", "NO", "off", "Off", "OFF":
		return false
	case ".inf", ".Inf", ".INF", "+.inf", "+.Inf", "+.INF":
		return math.Inf(1)
	case "-.inf", "-.Inf", "-.INF":
		return math.Inf(-1)
	case ".nan", ".NaN", ".NAN":
		return math.NaN()
	}
	switch first := text[0]; {
	case first == '.':
		if number, err := strconv.ParseFloat(text, 64); err == nil {
			return number
		}
	case first == '+', first == '-', first >= '0' && first <= '9':
		if number, valid := parseNumber(strings.ReplaceAll(text, "_", "")); valid {
			return number
		}
	}
	return text
}

func parseNumber(text string) (number any, valid bool) {
	if number, err := strconv.ParseInt(text, 0, 64); err == nil {
		return number, true
	}
	if number, err := strconv.ParseUint(text, 0, 64); err == nil {
		return number, true
	}
	// The library takes a sign after the prefix too.
	if digits, binary := strings.CutPrefix(text, "0b"); binary {
		number, err := strconv.ParseInt(digits, 2, 64)
		return number, err == nil
	}
	// Go alone would also read "+inf" and hexadecimal fractions.
	if strings.Trim(text, "0123456789+-.eE") != "" {
		return nil, false
	}
	number, err := strconv.ParseFloat(text, 64)
	return number, err == nil
}

// jsonScalar gives a number the type that it would have after a trip through JSON.
func jsonScalar(value any) (converted any, valid bool) {
	switch number := value.(type) {
	case uint64:
		return float64(number), true
	case float64:
		if math.IsInf(number, 0) || math.IsNaN(number) {
			return nil, false
		}
		if whole, err := strconv.ParseInt(strconv.FormatFloat(number, 'f', -1, 64), 10, 64); err == nil {
			return whole, true
		}
	}
	return value, true
}

// keyText returns the string that kubectl makes of a key, such as "true" of on.
func keyText(node *yaml.Node) (key string, valid bool) {
	if node = resolve(node); node.Kind != yaml.ScalarNode {
		return "", false
	}
	// Most keys are words that can be nothing else.
	if node.Style == 0 && len(node.Value) > len("false") && node.Value[0] >= 'A' {
		return node.Value, true
	}
	value, _ := scalar(node)
	switch value := value.(type) {
	case string:
		return value, true
	case bool:
		return strconv.FormatBool(value), true
	case int64:
		return strconv.FormatInt(value, 10), true
	case float64:
		asYAML := strings.NewReplacer("+Inf", ".inf", "-Inf", "-.inf", "NaN", ".nan")
		return asYAML.Replace(strconv.FormatFloat(value, 'g', -1, 32)), true
	}
	return "", false
}

func isNull(node *yaml.Node) bool {
	if node.Kind != yaml.ScalarNode {
		return false
	}
	value, valid := scalar(node)
	return valid && value == nil
}
