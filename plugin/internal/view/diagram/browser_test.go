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
	"strings"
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
	b.call("Emulation.setDeviceMetricsOverride", params{"width": 1440, "height": 900, "deviceScaleFactor": 1, "mobile": false})
	t.Cleanup(func() {
		if len(b.complaints) > 0 {
			t.Errorf("the browser complained: %s", b.complaints)
		}
	})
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
	b.load("Page.navigate", params{"url": (&url.URL{Scheme: "file", Path: path}).String()})
}

// load sends a command that leads to another page, and waits for that.
func (b *browser) load(method string, p params) {
	b.events = nil
	b.call(method, p)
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

// visible is an expression for the elements that a selector matches, less the hidden ones.
func visible(selector string) string {
	return fmt.Sprintf("[...document.querySelectorAll(%q)].filter((e) => e.checkVisibility({visibilityProperty: true}))", selector)
}

func (b *browser) count(selector string) int { return evaluate[int](b, visible(selector)+".length") }

// click presses the mouse on the middle of the first visible element that a selector matches and that holds text.
func (b *browser) click(selector, text string) {
	b.t.Helper()
	b.clickAt(fmt.Sprintf(`(() => {
		const target = %s.find((e) => e.textContent.includes(%q));
		target.scrollIntoView({block: "nearest", inline: "nearest"});
		const box = target.getBoundingClientRect();
		return [box.x + box.width / 2, box.y + box.height / 2];
	})()`, visible(selector), text))
}

// clickEdge presses the mouse on a line of the first edge that a selector matches, where no other covers it.
func (b *browser) clickEdge(selector string) {
	b.t.Helper()
	b.clickAt(fmt.Sprintf(`(() => {
		const line = document.querySelector(%q + " .target");
		for (let along = 0; along < line.getTotalLength(); along++) {
			const point = line.getPointAtLength(along).matrixTransform(line.getScreenCTM());
			const [x, y] = [Math.round(point.x), Math.round(point.y)];
			if (document.elementFromPoint(x, y) === line) return [x, y];
		}
	})()`, selector))
}

func (b *browser) clickAt(expression string) {
	b.t.Helper()
	point := evaluate[[2]float64](b, expression)
	for _, event := range []string{"mousePressed", "mouseReleased"} {
		b.call("Input.dispatchMouseEvent", params{"type": event, "x": point[0], "y": point[1], "button": "left", "clickCount": 1})
	}
}

// press presses Tab, Enter or Escape.
func (b *browser) press(key string) {
	code := map[string]int{"Tab": 9, "Enter": 13, "Escape": 27}[key]
	down := params{"type": "keyDown", "key": key, "windowsVirtualKeyCode": code}
	if key == "Enter" {
		down["text"] = "\r"
	}
	b.call("Input.dispatchKeyEvent", down)
	b.call("Input.dispatchKeyEvent", params{"type": "keyUp", "key": key, "windowsVirtualKeyCode": code})
}

// search replaces the text in the search box.
func (b *browser) search(text string) {
	b.click("#search", "")
	b.call("Runtime.evaluate", params{"expression": "document.activeElement.select()"})
	b.call("Input.insertText", params{"text": text})
}

// expectTexts checks the text of each visible element that a selector matches.
func (b *browser) expectTexts(selector string, want ...string) {
	b.t.Helper()
	got := evaluate[[]string](b, visible(selector)+`.map((e) => e.innerText.replace(/\s+/g, " "))`)
	if !slices.Equal(got, want) {
		b.t.Errorf("%s shows %q, want %q", selector, got, want)
	}
}

// expectPanel checks that the side panel shows each of some texts.
func (b *browser) expectPanel(wanted ...string) {
	b.t.Helper()
	got := b.text(`document.getElementById("details").innerText.replace(/\s+/g, " ")`)
	for _, want := range wanted {
		if !strings.Contains(got, want) {
			b.t.Errorf("the panel lacks %q: %s", want, got)
		}
	}
}

func (b *browser) expectCount(selector string, want int) {
	b.t.Helper()
	if got := b.count(selector); got != want {
		b.t.Errorf("%d of %s are visible, want %d", got, selector, want)
	}
}

func (b *browser) expectTrue(expression string) {
	b.t.Helper()
	if !evaluate[bool](b, expression) {
		b.t.Errorf("not true: %s", expression)
	}
}

// screenshot saves a picture, which "go test -artifacts" keeps.
func (b *browser) screenshot(name string) {
	if err := os.WriteFile(filepath.Join(b.t.ArtifactDir(), name+".png"), b.call("Page.captureScreenshot", params{}).Data, 0o600); err != nil {
		b.t.Fatal(err)
	}
}
