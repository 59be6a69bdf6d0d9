package testcluster

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"
	"time"
)

const auditLog = "audit.log"

// auditPolicy records every request but the control plane's own.
const auditPolicy = `apiVersion: audit.k8s.io/v1
kind: Policy
rules:
- level: None
  users: [system:apiserver, system:kube-controller-manager, system:kube-scheduler]
- level: None
  userGroups: [system:nodes, system:serviceaccounts:kube-system]
- level: Request # A delete says in its body whether it is a dry run.
  verbs: [delete, deletecollection]
- level: Metadata
`

// Request is one entry of the API server's audit log.
type Request struct {
	User, UserAgent              string
	Verb                         string // as in RBAC: get, list, watch, create, update, patch, delete
	URI                          string
	Group, Resource, Subresource string
	Namespace, Name              string
	DryRun                       bool
	Code                         int // 0 for a watch or log that has not been answered yet
	Received, Answered           time.Time
}

// IsWrite reports whether the request tried to change something. Dry runs and reviews do not.
func (r Request) IsWrite() bool {
	return !r.DryRun && !strings.HasSuffix(r.Resource, "reviews") &&
		slices.Contains([]string{"create", "update", "patch", "delete", "deletecollection"}, r.Verb)
}

// String reads "create configmaps/settings", or "get /apis" for a request that names no resource.
func (r Request) String() string {
	target := strings.Join(slices.DeleteFunc([]string{r.Resource, r.Name, r.Subresource}, func(s string) bool { return s == "" }), "/")
	if target == "" {
		target, _, _ = strings.Cut(r.URI, "?")
	}
	if r.DryRun {
		target += " (dry run)"
	}
	return r.Verb + " " + target
}

// Mark is a moment in the audit log. The zero Mark is its beginning.
type Mark int64

// Query selects requests. Fields left zero select all.
type Query struct {
	Since                           Mark
	User, Verb, Resource, Namespace string
	UserAgent                       string // a prefix
	Writes                          bool   // only those for which IsWrite holds
	DryRuns                         bool   // only dry runs
}

func (q Query) matches(r Request) bool {
	is := func(wanted, got string) bool { return wanted == "" || wanted == got }
	return is(q.User, r.User) && is(q.Verb, r.Verb) && is(q.Resource, r.Resource) && is(q.Namespace, r.Namespace) &&
		strings.HasPrefix(r.UserAgent, q.UserAgent) && (!q.Writes || r.IsWrite()) && (!q.DryRuns || r.DryRun)
}

// Mark returns the present end of the audit log.
func (c *Cluster) Mark() (Mark, error) {
	info, err := os.Stat(c.path(auditLog))
	if err != nil {
		return 0, err
	}
	return Mark(info.Size()), nil
}

// Requests returns the requests that match, in the order that the server received them.
// The server logs an answer after sending it, so this waits for those that are due.
func (c *Cluster) Requests(ctx context.Context, q Query) ([]Request, error) {
	requests, err := c.readAudit(q)
	if err != nil {
		return nil, err
	}
	count := len(requests) // Later arrivals are left out, or a busy client would keep us waiting.
	due := func(r Request) bool { return r.Code == 0 && r.Verb != "watch" && r.Subresource != "log" }
	err = await(ctx, "the audit log", func() error {
		i := slices.IndexFunc(requests[:count], due)
		if i < 0 {
			return nil
		}
		unanswered := fmt.Errorf("no answer to %s", requests[i])
		again, err := c.readAudit(q)
		if err != nil {
			return err
		}
		requests = again
		return unanswered
	})
	return slices.DeleteFunc(requests[:count], func(r Request) bool { return !q.matches(r) }), err
}

// auditEvent is one stage of one request.
type auditEvent struct {
	AuditID, Stage, RequestURI, Verb, UserAgent string
	User                                        struct{ Username string }
	ObjectRef                                   struct{ APIGroup, Resource, Subresource, Namespace, Name string }
	RequestObject                               struct{ DryRun []string }
	ResponseStatus                              struct{ Code int }
	RequestReceivedTimestamp, StageTimestamp    time.Time
}

func (e auditEvent) request() Request {
	return Request{
		User: e.User.Username, UserAgent: e.UserAgent, Verb: e.Verb, URI: e.RequestURI,
		Group: e.ObjectRef.APIGroup, Resource: e.ObjectRef.Resource, Subresource: e.ObjectRef.Subresource,
		Namespace: e.ObjectRef.Namespace, Name: e.ObjectRef.Name,
		DryRun:   strings.Contains(e.RequestURI, "dryRun=All") || len(e.RequestObject.DryRun) > 0,
		Received: e.RequestReceivedTimestamp,
	}
}

// readAudit returns the requests that may match. Only its answer shows whether a delete was a dry run.
func (c *Cluster) readAudit(q Query) ([]Request, error) {
	q.Writes, q.DryRuns = false, false
	file, err := os.Open(c.path(auditLog))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var requests []Request
	index := map[string]int{}
	lines := bufio.NewReader(io.NewSectionReader(file, int64(q.Since), math.MaxInt64))
	for {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return requests, nil
		} else if err != nil {
			return nil, err
		}
		// A mark may fall inside a line that was being written.
		if !bytes.HasPrefix(line, []byte(`{"kind":"Event"`)) || !bytes.Contains(line, []byte(q.User)) {
			continue
		}
		var event auditEvent
		if err := json.Unmarshal(line, &event); err != nil {
			return nil, fmt.Errorf("reading the audit log: %w", err)
		}
		request := event.request()
		if i, seen := index[event.AuditID]; seen {
			request.Code, request.Answered = event.ResponseStatus.Code, event.StageTimestamp
			requests[i] = request
		} else if event.Stage == "RequestReceived" && q.matches(request) {
			index[event.AuditID] = len(requests)
			requests = append(requests, request)
		}
	}
}
