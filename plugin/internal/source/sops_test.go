//go:build unix

package source

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/manifest"
)

const encryptedValues = "password: ENC[AES256_GCM,data:b25l,iv:aXY=,tag:dGFn,type:str]\nsops:\n  mac: ENC[AES256_GCM,data:bWFj,iv:aXY=,tag:dGFn,type:str]\n"

// standInForSops puts a shell script on PATH in place of sops.
func standInForSops(t *testing.T, script string) {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "sops"), []byte("#!/bin/sh\n"+script), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
}

func TestLoadDecryptsWhatIsNoManifest(t *testing.T) {
	standInForSops(t, "echo 'password: plain'")
	files, findings := Load(t.Context(), Options{Files: []string{"-"}, Stdin: strings.NewReader(encryptedValues)})
	if len(findings) > 0 || len(files) != 1 || string(files[0].Data) != "password: plain\n" {
		t.Errorf("got %d files and %v", len(files), findings)
	}
}

func TestPlaintextCountsAgainstTheLimit(t *testing.T) {
	for _, script := range []string{"exec yes", "echo 'password: " + strings.Repeat("a", 60) + "'"} {
		standInForSops(t, script)
		file := manifest.File{Data: []byte(encryptedValues)}
		l := loader{remaining: 100, files: []manifest.File{file, file}}
		if l.decrypt(t.Context()); len(l.findings) == 0 || !strings.Contains(l.findings[0].Message, "larger than the limit") {
			t.Errorf("%s: got %v", script, l.findings)
		}
	}
}

func TestSopsEndsWithTheContext(t *testing.T) {
	standInForSops(t, "exec sleep 3600")
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := newSops(100).run(ctx, nil, "yaml"); err == nil {
		t.Error("it succeeded")
	}
}
