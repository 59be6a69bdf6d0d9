package view

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// capture returns what use prints.
func capture(t *testing.T, opts Options, use func(c *Console)) (out, errOut string) {
	t.Helper()
	var o, e bytes.Buffer
	opts.Out, opts.Err = &o, &e
	c := New(opts)
	use(c)
	must(t, c.Close())
	return o.String(), e.String()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// wantText compares text with an expectation in which "$" marks the end of a line that has trailing blanks.
func wantText(t *testing.T, got, want string) {
	t.Helper()
	if diff := cmp.Diff(strings.ReplaceAll(want, "$\n", "\n"), got); diff != "" {
		t.Errorf("(-want +got):\n%s\ngot:\n%s", diff, got)
	}
}

func everyKindOfItem(c *Console) {
	c.Target(func() string { return "Target cluster 'x'" })
	c.lines("one", "two")
	c.Block("a < b\n")
	c.Note("ours")
	c.ServerWarning("theirs")
	c.ServerWarning("theirs")
	c.Say("alone")
	c.Fail("bad")
}

func TestDecoratedOutput(t *testing.T) {
	out, errOut := capture(t, Options{Decorated: true, ServerWarnings: true}, everyKindOfItem)
	wantText(t, out, "Target cluster 'x'\n\none\ntwo\na < b\nWarning: theirs\n\nalone\n\n")
	wantText(t, errOut, "Note: ours\nkapp: Error: bad\n")
}

func TestPlainOutputDropsLines(t *testing.T) {
	out, errOut := capture(t, Options{ServerWarnings: true}, everyKindOfItem)
	wantText(t, out, "a < b\n\n")
	wantText(t, errOut, "Note: ours\nWarning: theirs\nkapp: Error: bad\n")
}

func TestJSONOutput(t *testing.T) {
	out, errOut := capture(t, Options{JSON: true, Color: true}, everyKindOfItem)
	wantText(t, out, `{
    "Tables": null,
    "Blocks": [
        "a \u003c b\n"
    ],
    "Lines": [
        "Target cluster 'x'",
        "one\n",
        "two\n",
        "Note: ours",
        "alone",
        "kapp: Error: bad"
    ]
}`)
	wantText(t, errOut, "")
}

func TestPrintable(t *testing.T) {
	for text, want := range map[string]string{
		"plain\ttext, größer\n": "plain\ttext, größer\n",
		"\x1b[2Jclear\a":        `\x1b[2Jclear\x07`,
		"over\rwritten\r\n":     "over\\x0dwritten\n",
		"\u009b31m\x7f":         `\u009b31m\x7f`,
		"\x9b31m \ufffd":        "\\x9b31m \ufffd",
		"\u202egnp.exe":         `\u202egnp.exe`,
	} {
		wantText(t, printable(text), want)
	}
}

func TestNoOutputCarriesControlCharacters(t *testing.T) {
	const hostile = "\x1b]0;title\a\u009b\u202e\r"
	for _, opts := range []Options{{}, {Decorated: true}, {JSON: true}} {
		opts.ServerWarnings = true
		out, errOut := capture(t, opts, func(c *Console) {
			c.Target(func() string { return hostile })
			for _, show := range []func(string){c.Say, c.Note, c.Warn, c.ServerWarning, c.Debug, c.Block, c.Fail} {
				show(hostile)
			}
			must(t, c.Table(Table{Title: hostile, Columns: []Column{column("Name")}, Rows: [][]string{{hostile}}}))
		})
		if all := out + errOut; strings.ContainsFunc(all, isControl) || !strings.Contains(all, "title") {
			t.Errorf("with %+v: %q", opts, all)
		}
	}
}

func TestPrintingWaitsForNobody(t *testing.T) {
	reader, writer := io.Pipe()
	nodes := make(chan string)
	c := New(Options{Out: writer, Err: writer, Decorated: true})
	// Neither the target is known nor the pipe read while these return.
	c.Target(func() string { return <-nodes })
	c.Say("first")
	c.Warn("second")
	nodes <- "target"
	go func() { writer.CloseWithError(c.Close()) }()
	text, err := io.ReadAll(reader)
	must(t, err)
	wantText(t, string(text), "target\n\nfirst\nWarning: second\n")
}

type failingWriter struct{ err error }

func (w failingWriter) Write([]byte) (int, error) { return 0, w.err }

func TestOnlyAVanishedReaderIsNoError(t *testing.T) {
	for failure, want := range map[error]error{syscall.EPIPE: nil, syscall.ENOSPC: syscall.ENOSPC} {
		c := New(Options{Out: failingWriter{failure}})
		ctx, stop := c.WhileRead(t.Context())
		c.Block("text")
		<-ctx.Done()
		stop()
		if err := c.Close(); !errors.Is(err, want) {
			t.Errorf("after %v, Close returned %v", failure, err)
		}
	}
}

func answering(text string) func() (io.Reader, error) {
	return func() (io.Reader, error) { return strings.NewReader(text), nil }
}

func TestConfirm(t *testing.T) {
	for _, test := range []struct{ input, out, err string }{
		{"y\n", "Continue? [yN]: y\n", ""},
		{"Y\r\n", "Continue? [yN]: Y\n", ""},
		{"yes", "Continue? [yN]: yes\n", ""},
		{"n\n", "Continue? [yN]: n\n", "Stopped"},
		{"N\n", "Continue? [yN]: N\n", "Stopped"},
		{"no\n", "Continue? [yN]: no\n", "Stopped"},
		{"\n", "Continue? [yN]: \n", "Stopped"},
		{"", "Continue? [yN]: \n", "Asking for confirmation: EOF"},
		{"ok\ny\n", "Continue? [yN]: ok\ninvalid input (not y, n, yes, or no)\nContinue? [yN]: y\n", ""},
	} {
		var message string
		out, _ := capture(t, Options{Answers: answering(test.input)}, func(c *Console) {
			if err := c.Confirm(t.Context()); err != nil {
				message = err.Error()
			}
		})
		wantText(t, out, test.out)
		wantText(t, message, test.err)
	}
}

func TestEachPromptTakesOneAnswer(t *testing.T) {
	capture(t, Options{Answers: answering("y\nn\n")}, func(c *Console) {
		must(t, c.Confirm(t.Context()))
		if err := c.Confirm(t.Context()); !errors.Is(err, ErrStopped) {
			t.Errorf("second prompt: %v", err)
		}
	})
}

func TestCancellingEndsAPrompt(t *testing.T) {
	silent, writer := io.Pipe()
	defer writer.Close()
	ctx, cancel := context.WithCancel(t.Context())
	capture(t, Options{Answers: func() (io.Reader, error) { cancel(); return silent, nil }}, func(c *Console) {
		if err := c.Confirm(ctx); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
	})
}
