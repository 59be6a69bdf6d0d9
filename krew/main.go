// Command krew packs a release: the plugin's archives with their krew manifest,
// or the webhook's image. "make dist" and "make image" run it from the top of the checkout.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"
)

// release is what is being packed, and where to.
type release struct {
	version   string
	platforms []platform
	// source is the top of the checkout, and output the folder for the results.
	source, output string
	// compile builds a main package and returns the binary's path.
	compile func(pkg string, target platform) (string, error)
}

type platform struct{ OS, Arch string }

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "krew:", err)
		os.Exit(1)
	}
}

func run() (err error) {
	number := flag.String("version", "", "the version, as X.Y.Z")
	platforms := flag.String("platforms", "", "OS/ARCH pairs, separated by spaces or commas")
	ldflags := flag.String("ldflags", "", "flags for the linker")
	output := flag.String("output", "dist", "the folder to write to")
	flag.Parse()
	pack, known := map[string]func(release) error{"dist": release.dist, "image": release.images}[flag.Arg(0)]
	if !known || flag.NArg() != 1 {
		return errors.New("usage: krew [flags] dist|image")
	}
	r := release{version: strings.TrimPrefix(*number, "v"), source: ".", output: *output}
	if _, err := version.ParseSemantic(r.version); err != nil {
		return fmt.Errorf("%q is no semantic version; outside a Git checkout, set VERSION=X.Y.Z", *number)
	}
	if r.platforms, err = parsePlatforms(*platforms); err != nil {
		return err
	}
	if err := os.MkdirAll(r.output, 0o750); err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "kapp-release-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	r.compile = func(pkg string, target platform) (string, error) {
		binary := filepath.Join(scratch, "binary")
		return binary, compile(ctx, pkg, target, *ldflags, binary)
	}
	return pack(r)
}

func parsePlatforms(list string) ([]platform, error) {
	var platforms []platform
	for pair := range strings.FieldsSeq(strings.ReplaceAll(list, ",", " ")) {
		system, arch, _ := strings.Cut(pair, "/")
		if system == "" || arch == "" {
			return nil, fmt.Errorf("platform %q is not OS/ARCH, such as linux/amd64", pair)
		}
		// Krew refuses selectors that overlap.
		if target := (platform{system, arch}); !slices.Contains(platforms, target) {
			platforms = append(platforms, target)
		}
	}
	if len(platforms) == 0 {
		return nil, errors.New("no platform is given, such as linux/amd64")
	}
	return platforms, nil
}

// compile makes a static binary that holds no path of the machine that built it.
func compile(ctx context.Context, pkg string, target platform, ldflags, binary string) error {
	fmt.Printf("building %s for %s/%s\n", pkg, target.OS, target.Arch)
	build := exec.CommandContext(ctx, "go", "build", "-trimpath", "-ldflags", "-s -w "+ldflags, "-o", binary, pkg) //nolint:gosec // The arguments are the Makefile's.
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+target.OS, "GOARCH="+target.Arch)
	build.Stdout, build.Stderr = os.Stdout, os.Stderr
	if err := build.Run(); err != nil {
		return fmt.Errorf("building %s for %s/%s: %w", pkg, target.OS, target.Arch, err)
	}
	return nil
}

func (r release) write(name string, content []byte) error {
	path := filepath.Join(r.output, name)
	fmt.Println("writing", path)
	return os.WriteFile(path, content, 0o644) //nolint:gosec // A release is public.
}
