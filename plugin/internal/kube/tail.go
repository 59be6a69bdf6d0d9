package kube

import (
	"bufio"
	"context"
	"errors"
	"io"
	"math"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// longestLogLine bounds memory: a longer line is delivered in pieces.
const longestLogLine = 64 << 10

// tail reads one container's log, across drops and restarts.
type tail struct {
	reader                    *LogReader
	namespace, pod, container string
	lines                     int64

	// last is the time of the latest line delivered, and atLast how many lines had that time.
	last   time.Time
	atLast int

	mu      sync.Mutex
	state   containerState
	changed chan struct{}
	// cut is closed to stop following a container that is still running.
	cut chan struct{}
}

// containerState is what a pod's status says of a container.
type containerState struct {
	// runs counts the times that it has started.
	runs    int64
	running bool
	// final means that no further run is to be awaited.
	final bool
}

func stateOf(pod *object.Object, container string) containerState {
	phase := pod.Text("status", "phase")
	state := containerState{final: phase == "Succeeded" || phase == "Failed"}
	for _, status := range append(pod.Maps("status", "initContainerStatuses"), pod.Maps("status", "containerStatuses")...) {
		if object.Text(status, "name") != container {
			continue
		}
		state.running = object.Map(status, "state", "running") != nil
		if state.running || object.Map(status, "state", "terminated") != nil || object.Map(status, "lastState", "terminated") != nil {
			restarts, _ := object.Int(status, "restartCount")
			state.runs = restarts + 1
		}
	}
	return state
}

func (r *LogReader) newTail(pod *object.Object, container string, lines int64) *tail {
	return &tail{
		reader: r, namespace: pod.Namespace(), pod: pod.Name(), container: container, lines: lines,
		state: stateOf(pod, container), changed: make(chan struct{}, 1), cut: make(chan struct{}),
	}
}

func (t *tail) update(pod *object.Object, deleted bool) {
	state := stateOf(pod, t.container)
	if deleted {
		state.final, state.running = true, false
	}
	t.set(state)
}

// windDown ends the tail once the output so far has been read.
func (t *tail) windDown() {
	state := t.current()
	if state.running {
		close(t.cut)
	}
	state.final = true
	t.set(state)
}

func (t *tail) set(state containerState) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.state = state
	select {
	case t.changed <- struct{}{}:
	default:
	}
}

func (t *tail) current() containerState {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.state
}

func (t *tail) emit(kind LogKind, text string) {
	t.reader.deliver(LogEvent{Pod: t.pod, Container: t.container, Kind: kind, Text: text})
}

func (t *tail) run(ctx context.Context) error {
	follow := t.reader.options.Follow
	if t.current().runs == 0 {
		t.emit(Waiting, "")
		if !follow || !t.awaitRunAfter(ctx, 0) {
			return nil
		}
	}
	t.emit(Starting, "")
	var err error
	if follow {
		err = t.followUntilCut(ctx)
	} else {
		err = t.stream(ctx, false)
	}
	if err == nil || ctx.Err() != nil || isAbsent(err) {
		t.emit(Ending, "")
		return nil
	}
	err = failed("Reading the log of container "+t.container+" of "+Pods.describe(t.namespace, t.pod), err)
	t.emit(Ending, err.Error())
	return err
}

func (t *tail) awaitRunAfter(ctx context.Context, runs int64) bool {
	for {
		if state := t.current(); state.runs > runs || state.final {
			return state.runs > runs
		}
		select {
		case <-t.changed:
		case <-ctx.Done():
			return false
		}
	}
}

// followUntilCut ends with a plain read, since a stream that was cut may have been behind.
func (t *tail) followUntilCut(ctx context.Context) error {
	following, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-t.cut:
			cancel()
		case <-following.Done():
		}
	}()
	if err := t.follow(following); following.Err() == nil {
		return err
	}
	return t.stream(ctx, false)
}

func (t *tail) follow(ctx context.Context) error {
	for {
		before := t.current()
		err := t.stream(ctx, true)
		// The kubelet answers 400 while a container is between runs.
		if err != nil && !apierrors.IsBadRequest(err) {
			return err
		}
		if before.running {
			// Either the stream was cut or the container has exited. Reading on from the last line is right for both.
			if t.current() == before {
				select {
				case <-t.changed:
				case <-time.After(time.Second):
				case <-ctx.Done():
					return nil
				}
			}
			continue
		}
		t.emit(Stopped, "")
		if !t.awaitRunAfter(ctx, before.runs) {
			return nil
		}
	}
}

// stream delivers the lines that follow the last one delivered.
func (t *tail) stream(ctx context.Context, follow bool) error {
	client := t.reader.client
	retry := client.reading("Reading the log of " + Pods.describe(t.namespace, t.pod))
	retry.Optional = true
	return retry.do(ctx, func(a *attempt) error {
		body, err := client.open(ctx, t.request(follow), a)
		if err != nil {
			return err
		}
		defer body.Close()
		err = t.read(body)
		if follow && t.current().running {
			return nil // A stream that was open for hours must not use up the retries.
		}
		return err
	})
}

func (t *tail) request(follow bool) *request {
	req := Pods.item(http.MethodGet, t.namespace, t.pod)
	req.subresource, req.accept = "log", "*/*"
	req.params = url.Values{"container": {t.container}, "timestamps": {"true"}}
	if follow {
		req.params.Set("follow", "true")
		req.quiet = math.MaxInt64
	}
	if !t.last.IsZero() {
		req.params.Set("sinceTime", t.last.UTC().Format(time.RFC3339))
	} else if t.lines >= 0 {
		req.params.Set("tailLines", strconv.FormatInt(t.lines, 10))
	}
	return req
}

// read skips what was delivered before, since sinceTime has only whole seconds.
func (t *tail) read(body io.Reader) error {
	resumeAt, repeats := t.last, t.atLast
	lines := bufio.NewReaderSize(body, longestLogLine)
	for startsLine, skip := true, false; ; {
		piece, err := lines.ReadSlice('\n')
		cut := errors.Is(err, bufio.ErrBufferFull)
		if err != nil && !cut && (err != io.EOF || len(piece) == 0) {
			return ignoreEOF(err)
		}
		text := strings.TrimSuffix(strings.TrimSuffix(string(piece), "\n"), "\r")
		stamp, rest, _ := strings.Cut(text, " ")
		if at, err := time.Parse(time.RFC3339Nano, stamp); err == nil && startsLine {
			text, skip = rest, at.Before(resumeAt)
			if at.Equal(resumeAt) && repeats > 0 {
				skip, repeats = true, repeats-1
			}
			if !skip {
				t.advance(at)
			}
		}
		if !skip {
			t.emit(Text, text)
		}
		startsLine = !cut
	}
}

func (t *tail) advance(at time.Time) {
	if !at.Equal(t.last) {
		t.last, t.atLast = at, 0
	}
	t.atLast++
}

func ignoreEOF(err error) error {
	if err == io.EOF { //nolint:errorlint // A wrapped EOF is a broken connection, not the end.
		return nil
	}
	return err
}
