// Package source fetches the input: files, folders, standard input, URLs and kustomizations.
package source

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/manifest"
	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// The codes of this package's findings.
const (
	CodeUnreadable check.Code = "unreadable-input"
	CodeKustomize  check.Code = "kustomize-failed"
)

// Options names the input.
type Options struct {
	// Files holds the arguments of -f: files, folders, "-" and http(s) URLs.
	Files []string
	// Kustomizations holds the arguments of -k.
	Kustomizations []string
	// EnableHelm lets kustomizations run the program helm for their helmCharts.
	EnableHelm bool
	Stdin      io.Reader
}

// Read loads and parses the input. If any finding is an error, objects are missing.
func Read(ctx context.Context, opts Options) ([]*object.Object, check.Findings) {
	files, unread := Load(ctx, opts)
	objects, findings := manifest.Parse(files)
	return objects, append(unread, findings...)
}

// Load returns the files that can be read, in order, and a finding for each
// that cannot. What SOPS encrypted is decrypted. Past manifest.MaxInput, or once ctx ends, it returns no files.
func Load(ctx context.Context, opts Options) ([]manifest.File, check.Findings) {
	// Nothing can interrupt a read from a pipe or a terminal, so its goroutine is abandoned instead.
	done := make(chan *loader, 1)
	go func() {
		l := &loader{remaining: manifest.MaxInput, timeout: urlTimeout}
		l.all(ctx, opts)
		done <- l
	}()
	select {
	case l := <-done:
		if l.full() {
			return nil, l.findings
		}
		return l.files, l.findings
	case <-ctx.Done():
		return nil, check.Findings{{
			Code: CodeUnreadable, Severity: check.Error,
			Message: "stopped while reading the input: " + context.Cause(ctx).Error(),
		}}
	}
}

// FileOf returns the file on disk that stands for the input of a position: that input, or its kustomization.
// It returns "" for standard input, a pipe, a URL, a plain folder and a file that is missing.
func FileOf(position object.Position) string {
	switch name := position.File; {
	case name == "" || name == manifest.Stdin:
		return ""
	case isRegular(name):
		return name
	default:
		return kustomizationFile(strings.TrimSuffix(name, outputSuffix))
	}
}

func isRegular(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

type loader struct {
	// remaining is how many more bytes may be read.
	remaining int
	timeout   time.Duration
	files     []manifest.File
	findings  check.Findings
}

func (l *loader) all(ctx context.Context, opts Options) {
	for _, name := range opts.Files {
		switch {
		case l.full() || ctx.Err() != nil:
			return
		case name == "-":
			l.stdin(opts.Stdin)
		case isURL(name):
			l.url(ctx, name)
		default:
			l.path(name)
		}
	}
	if !l.full() {
		l.decrypt(ctx)
	}
	for _, folder := range opts.Kustomizations {
		if !l.full() && ctx.Err() == nil {
			l.kustomization(ctx, folder, opts.EnableHelm)
		}
	}
}

func (l *loader) full() bool { return l.remaining < 0 }

func (l *loader) stdin(stream io.Reader) {
	if stream == nil {
		l.fail(manifest.Stdin, errors.New("this command has no standard input"), "name a file instead")
		return
	}
	if err := l.add(manifest.Stdin, stream); err != nil {
		l.fail(manifest.Stdin, err, "check the command that feeds it")
	}
}

func (l *loader) path(name string) {
	if name == "" {
		l.fail("", errors.New("the file name is empty"), "check the arguments of -f")
		return
	}
	info, err := os.Stat(name)
	switch {
	case err != nil:
	case info.IsDir():
		l.folder(name)
	case info.Size() > int64(l.remaining):
		l.count(name, l.remaining+1)
	default:
		err = l.addFile(name, name)
	}
	if err != nil {
		l.failPath(name, err)
	}
}

// addFile reads the file at a path under a name.
func (l *loader) addFile(name, path string) error {
	file, err := os.Open(path) //nolint:gosec // The user named it, or kustomize has checked it against its root.
	if err != nil {
		return err
	}
	return errors.Join(l.add(name, file), file.Close())
}

// add reads a stream, which may be endless, as one file.
func (l *loader) add(name string, stream io.Reader) error {
	data, err := io.ReadAll(io.LimitReader(stream, int64(l.remaining)+1))
	l.count(name, len(data))
	if err == nil {
		l.files = append(l.files, manifest.File{Name: name, Data: data})
	}
	return err
}

// count counts bytes against the limit.
func (l *loader) count(name string, size int) {
	if l.remaining -= size; l.full() {
		l.findings = append(l.findings, manifest.InputTooLarge(object.Position{File: name}))
	}
}

func (l *loader) failPath(name string, err error) {
	// The position already names the path.
	if pathError, found := errors.AsType[*fs.PathError](err); found {
		err = pathError.Err
	}
	l.fail(name, err, "check the path and its permissions")
}

func (l *loader) fail(name string, err error, remedy string) {
	l.findings = append(l.findings, check.Finding{
		Code: CodeUnreadable, Severity: check.Error, Position: object.Position{File: name},
		Message: "cannot be read: " + err.Error(), Remedy: remedy,
	})
}
