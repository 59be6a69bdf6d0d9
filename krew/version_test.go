package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestVersionScriptFollowsTheGoCommand(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("needs git")
	}
	script, err := filepath.Abs("version.sh")
	must(t, err)
	dir := t.TempDir()
	shell := func(command string) string {
		cmd := exec.CommandContext(t.Context(), "sh", "-ec", command, script)
		cmd.Dir = dir
		cmd.Env = []string{
			"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "TZ=Asia/Tokyo", "GIT_CONFIG_NOSYSTEM=1",
			"GIT_AUTHOR_NAME=test", "GIT_COMMITTER_NAME=test", "EMAIL=test@example.com",
			"GIT_COMMITTER_DATE=2026-01-02T05:04:05+02:00",
		}
		output, err := cmd.Output()
		must(t, err)
		return strings.TrimSpace(string(output))
	}
	const commit = "git commit -q --allow-empty -m step"
	for _, step := range []struct{ command, want string }{
		{"true", ""},
		{"git init -q", ""},
		{commit, "0.0.0-20260102030405-HASH"},
		{"git tag v1.2.0-rc.1; git tag nightly", "1.2.0-rc.1"},
		{commit, "1.2.0-rc.1.0.20260102030405-HASH"},
		{"git tag v1.2.0; git tag v1.2.0-rc.2", "1.2.0"},
		{commit, "1.2.1-0.20260102030405-HASH"},
		{"git tag v1.10.0; touch edited", "1.10.0+dirty"},
	} {
		shell(step.command)
		want := strings.ReplaceAll(step.want, "HASH", shell("git rev-parse -q --verify --short=12 HEAD || true"))
		if got := shell(`sh "$0"`); got != want {
			t.Errorf("after %s: got %q, want %q", step.command, got, want)
		}
	}
}
