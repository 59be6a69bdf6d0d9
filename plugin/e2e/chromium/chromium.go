// Package chromium holds the flags of a headless browser, for tests and pictures of the graph's page.
package chromium

import (
	"os"
	"slices"
)

// Flags returns the flags of a browser that keeps its profile in dir and resolves no host name, followed by more.
func Flags(dir string, more ...string) []string {
	flags := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND", "--user-data-dir=" + dir,
	}
	// The sandbox does not start as root, nor on GitHub's Ubuntu 24.04 runners, where AppArmor denies it user namespaces.
	if os.Geteuid() == 0 || os.Getenv("GITHUB_ACTIONS") == "true" {
		flags = append(flags, "--no-sandbox")
	}
	return slices.Concat(flags, more)
}
