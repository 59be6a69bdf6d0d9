package cli

import (
	"strings"
	"testing"
)

func TestHelpFitsAScreen(t *testing.T) {
	const screenLines = 56
	for _, cmd := range leaves((&program{name: pluginName}).root()) {
		if lines := strings.Count(helpText(cmd, false), "\n"); lines > screenLines {
			t.Errorf("the help of %s has %d lines; choose fewer mainFlags", title(cmd), lines)
		}
		for line := range strings.SplitSeq(helpText(cmd, false)+helpText(cmd, true)+helpText(cmd.Parent(), false)+flagsText(globalSections(cmd)), "\n") {
			if len(line) > helpWidth {
				t.Errorf("the help of %s is too wide at: %s", title(cmd), line)
			}
		}
	}
}

func TestMainFlagsExist(t *testing.T) {
	for _, name := range mainFlags {
		if !someCommandHas(name) {
			t.Errorf("no command has --%s", name)
		}
	}
}
