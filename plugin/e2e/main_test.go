//go:build unix

package e2e

import (
	"log"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) {
	if err := Main(m); err != nil {
		log.Fatal(err)
	}
}

func TestScript(t *testing.T) {
	t.Parallel()
	testscript.Run(t, Scripts("testdata/script"))
}
