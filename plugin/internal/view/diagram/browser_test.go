package diagram

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/kubectlkapp/kubectl-kapp/plugin/e2e/chromium"
)

// browser is a headless Chromium with one tab, driven through the DevTools protocol over a pipe.
type browser struct {
	t        *testing.T
	commands *os.File
	replies  *bufio.Reader
	session  string
	lastID   int
	events   []string
	// complaints holds script errors, and whatever the page's policy blocked.
	complaints []string
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func pipe(t *testing.T) (reader, writer *os.File) {
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = reader.Close(), writer.Close() })
	return reader, writer
}

func startBrowser(t *testing.T) *browser {
	path, err := exec.LookPath("chromium")
	if err != nil && os.Getenv("KAPP_TEST_BROWSER") != "required" {
		t.Skip("chromium is not on PATH")
	}
	theirCommands, commands := pipe(t)
	replies, theirReplies := pipe(t)
	cmd := exec.Command(must(path, err)(t), chromium.Flags(t.TempDir(), "--remote-debugging-pipe")...)
	cmd.ExtraFiles = []*os.File{theirCommands, theirReplies}
	// Its helpers inherit this output, so Wait also waits until they have left the profile alone.
	cmd.Stderr, cmd.WaitDelay = io.Discard, time.Minute
	if err := errors.Join(cmd.Start(), theirReplies.Close(), replies.SetReadDeadline(time.Now().Add(5*time.Minute))); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = commands.Close() // This tells it to exit.
		overdue := time.AfterFunc(time.Minute, func() { _ = cmd.Process.Kill() })
		_ = cmd.Wait()
		overdue.Stop()
	})

	b := &browser{t: t, commands: commands, replies: bufio.NewReader(replies)}
	target := b.call("Target.createTarget", params{"url": "about:blank"})
	b.session = b.call("Target.attachToTarget", params{"targetId": target.TargetID, "flatten": true}).SessionID
	for _, domain := range []string{"Page", "Runtime", "Log"} {
		b.call(domain+".enable", params{})
	}
	b.call("Emulation.setDeviceMetricsOverride", params{"width": 1760, "height": 760, "deviceScaleFactor": 1, "mobile": false})
	return b
}

type params map[string]any

// result has the fields that we read from any command's result.
type result struct {
	TargetID, SessionID string
	Data                []byte
	Result              struct{ Value json.RawMessage }
	ExceptionDetails    json.RawMessage
}

type message struct {
	ID            int
	Method        string
	Result        result
	Error, Params json.RawMessage
}

func (b *browser) receive() message {
	b.t.Helper()
	data := must(b.replies.ReadBytes(0))(b.t)
	var m message
	if err := json.Unmarshal(data[:len(data)-1], &m); err != nil {
		b.t.Fatal(err)
	}
	b.events = append(b.events, m.Method)
	if m.Method == "Runtime.exceptionThrown" || m.Method == "Log.entryAdded" {
		b.complaints = append(b.complaints, string(m.Params))
	}
	return m
}

func (b *browser) call(method string, p params) result {
	b.t.Helper()
	b.lastID++
	command := params{"id": b.lastID, "method": method, "params": p}
	if b.session != "" {
		command["sessionId"] = b.session
	}
	must(b.commands.Write(append(must(json.Marshal(command))(b.t), 0)))(b.t)
	for {
		if m := b.receive(); m.ID == b.lastID {
			if m.Error != nil || m.Result.ExceptionDetails != nil {
				b.t.Fatalf("%s %v: %s%s", method, p, m.Error, m.Result.ExceptionDetails)
			}
			return m.Result
		}
	}
}

func (b *browser) open(html string) {
	path := filepath.Join(b.t.TempDir(), "graph.html")
	if err := os.WriteFile(path, []byte(html), 0o600); err != nil {
		b.t.Fatal(err)
	}
	b.events = nil
	b.call("Page.navigate", params{"url": (&url.URL{Scheme: "file", Path: path}).String()})
	for !slices.Contains(b.events, "Page.loadEventFired") || b.text("location.protocol") != "file:" {
		b.receive()
	}
}

func evaluate[T any](b *browser, expression string) (value T) {
	b.t.Helper()
	if err := json.Unmarshal(b.call("Runtime.evaluate", params{"expression": expression, "returnByValue": true}).Result.Value, &value); err != nil {
		b.t.Fatalf("%s: %v", expression, err)
	}
	return value
}

func (b *browser) text(expression string) string { return evaluate[string](b, expression) }

func (b *browser) count(selector string) int {
	return evaluate[int](b, fmt.Sprintf("document.querySelectorAll(%q).length", selector))
}

// click presses the mouse on the middle of the first element that a selector matches and that holds text.
func (b *browser) click(selector, text string) {
	b.t.Helper()
	point := evaluate[[2]float64](b, fmt.Sprintf(`(() => {
		const target = [...document.querySelectorAll(%q)].find((e) => e.textContent.includes(%q));
		target.scrollIntoView({block: "nearest", inline: "nearest"});
		const box = target.getBoundingClientRect();
		return [box.x + box.width / 2, box.y + box.height / 2];
	})()`, selector, text))
	for _, event := range []string{"mousePressed", "mouseReleased"} {
		b.call("Input.dispatchMouseEvent", params{"type": event, "x": point[0], "y": point[1], "button": "left", "clickCount": 1})
	}
}

// screenshot saves a picture, which "go test -artifacts" keeps.
func (b *browser) screenshot(name string) {
	if err := os.WriteFile(filepath.Join(b.t.ArtifactDir(), name+".png"), b.call("Page.captureScreenshot", params{}).Data, 0o600); err != nil {
		b.t.Fatal(err)
	}
}
