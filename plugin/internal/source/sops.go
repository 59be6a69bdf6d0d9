package source

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/manifest"
	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/parallel"
	"github.com/kubectlkapp/kubectl-kapp/shared/check"
)

// The exit codes of sops that we explain.
const (
	sopsBadValue    = 25
	sopsBadChecksum = 51
	sopsNoKey       = 128
)

// sops runs the program of that name, through pipes so that no plaintext reaches a disk.
type sops struct {
	// limit is the most that one run may print.
	limit int
	slots chan struct{}
}

func newSops(limit int) sops {
	return sops{limit: limit, slots: make(chan struct{}, manifest.MaxDecryptions)}
}

// decrypt replaces the encrypted files among those read, and drops those that cannot be decrypted.
func (l *loader) decrypt(ctx context.Context) {
	program, failures := newSops(l.remaining), make([]check.Findings, len(l.files))
	read := slices.Clone(l.files)
	_ = parallel.Each(read, manifest.MaxDecryptions, func(i int, file manifest.File) error {
		if manifest.MayBeEncrypted(file) {
			read[i], failures[i] = program.documents(ctx, file)
		}
		return nil
	})
	stored := l.files
	l.files = nil
	for i, file := range read {
		if !l.full() && !bytes.Equal(file.Data, stored[i].Data) {
			l.count(file.Name, len(file.Data))
		}
		l.findings = append(l.findings, failures[i]...)
		if len(failures[i]) == 0 {
			l.files = append(l.files, file)
		}
	}
}

// documents decrypts a file of YAML or JSON.
func (s sops) documents(ctx context.Context, file manifest.File) (manifest.File, check.Findings) {
	return manifest.Decrypt(file, func(ciphertext []byte, format string) ([]byte, error) { return s.run(ctx, ciphertext, format) })
}

func (s sops) run(ctx context.Context, ciphertext []byte, format string) ([]byte, error) {
	s.slots <- struct{}{}
	defer func() { <-s.slots }()
	stdout, stderr := &limitedBuffer{limit: s.limit}, &limitedBuffer{limit: 1 << 20}
	cmd := exec.CommandContext(ctx, "sops", "decrypt", "--input-type", format, "--output-type", format) //nolint:gosec // The formats are ours.
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(ciphertext), stdout, stderr
	// An agent that sops starts may keep the pipes open.
	cmd.WaitDelay = time.Second
	err := cmd.Run()
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case stdout.exceeded:
		return nil, fmt.Errorf("with its plaintext, the input is larger than the limit of %d MiB", manifest.MaxInput>>20)
	case err == nil || errors.Is(err, exec.ErrWaitDelay):
		return stdout.data, nil
	case errors.Is(err, exec.ErrNotFound):
		return nil, errors.New("the program sops is not on PATH (see https://getsops.io)")
	case exited:
		return nil, explainSops(exit, string(stderr.data))
	}
	return nil, err
}

// explainSops repeats what sops said only if it had no key. Its other messages may quote a value, or a hash of all.
func explainSops(exit *exec.ExitError, stderr string) error {
	switch exit.ExitCode() {
	case sopsNoKey:
		reasons, _, _ := strings.Cut(stderr, "Recovery failed")
		words := slices.DeleteFunc(strings.Fields(reasons), func(word string) bool { return word == "|" || word == "-" })
		return fmt.Errorf("sops has no key for it, and says: %.2000s", strings.TrimSuffix(strings.Join(words, " "), "."))
	case sopsBadValue, sopsBadChecksum:
		return errors.New("it was changed without sops, so a value or the checksum does not fit")
	}
	return fmt.Errorf("sops ended with %w, as it does if the sops block or .sops.yaml is damaged, or it is older than 3.10", exit)
}

// limitedBuffer refuses a write past its limit, which closes the writer's pipe.
type limitedBuffer struct {
	data     []byte
	limit    int
	exceeded bool
}

// Write implements io.Writer.
func (b *limitedBuffer) Write(data []byte) (int, error) {
	if b.exceeded = len(b.data)+len(data) > b.limit; b.exceeded {
		return 0, errOverLimit
	}
	b.data = append(b.data, data...)
	return len(data), nil
}
