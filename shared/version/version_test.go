package version

import "testing"

func TestChoose(t *testing.T) {
	for _, test := range []struct{ name, linked, module, want string }{
		{"the linker wins", "1.2.3", "v1.0.0", "1.2.3"},
		{"a tag given to the linker", "v1.2.3", "(devel)", "1.2.3"},
		{"go install of a release", "", "v1.4.0", "1.4.0"},
		{"go install of a commit", "", "v0.0.0-20260102030405-0123456789ab", "0.0.0-20260102030405-0123456789ab"},
		{"no version control", "", "(devel)", unknown},
		{"no build information", "", "", unknown},
	} {
		if got := choose(test.linked, test.module); got != test.want {
			t.Errorf("%s: got %q, want %q", test.name, got, test.want)
		}
	}
}
