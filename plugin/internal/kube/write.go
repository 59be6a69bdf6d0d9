package kube

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/rejection"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// WriteOptions adjust one write.
type WriteOptions struct {
	DryRun bool
	// FieldValidation is "", "Warn", "Strict" or "Ignore".
	FieldValidation string
	// NewKind says that a create is of a kind that was defined only just now.
	NewKind bool
	// IfUnchanged makes a delete conditional on the resourceVersion as well as the UID.
	IfUnchanged bool
	// OnWarning and OnRetry replace the client's.
	OnWarning func(text string)
	OnRetry   func(err error)
	// AwaitWebhook retries for a short while if a webhook cannot be reached.
	AwaitWebhook bool
	// Gate, if set, admits each attempt. One that has been sent is then not cut off at once when the context ends.
	Gate Gate
}

// Create creates an object. If a response was lost, it returns the object that the earlier attempt made.
func (c *Client) Create(ctx context.Context, r Resource, o *object.Object, w WriteOptions) (*object.Object, error) {
	what := "Creating resource " + o.String()
	retry := c.writing(what, r, w)
	// Without a name there is no telling whether an attempt made an object.
	retry.once = o.Name() == "" && !w.DryRun
	if w.NewKind {
		if created, err := c.createByApply(ctx, r, o, retry, w); err == nil {
			return created, nil
		}
	}
	created, err := c.send(ctx, r, r.collection(http.MethodPost, o.Namespace()), o, retry, w)
	if err == nil {
		return created, nil
	}
	// A second attempt can also trip over the first one's quota or port, so any refusal is checked.
	if retry.uncertain && !w.DryRun && o.Name() != "" && !errors.Is(err, rejection.ErrNoAnswer) {
		live, getErr := c.Get(ctx, r, o.Namespace(), o.Name())
		if getErr != nil {
			return nil, getErr
		}
		if live != nil && madeFrom(live, o) {
			return live, nil
		}
	}
	return nil, failed(what, err)
}

// createByApply avoids the two seconds for which the server holds every POST of a new kind.
// Whatever it refuses is sent again as a POST, which gives the usual errors.
func (c *Client) createByApply(ctx context.Context, r Resource, o *object.Object, retry *retrier, w WriteOptions) (*object.Object, error) {
	req := r.item(http.MethodPatch, o.Namespace(), o.Name())
	req.contentType = string(types.ApplyPatchType)
	// A new object ignores this version, and one that exists conflicts with it.
	body := o.DeepCopy()
	object.Set(body.Content, "1", "metadata", "resourceVersion")
	return c.send(ctx, r, req, body, retry, w)
}

// madeFrom goes by kapp's labels and annotations, which name the app and hold the manifest.
func madeFrom(live, sent *object.Object) bool {
	for _, field := range []string{"labels", "annotations"} {
		stored := live.Map("metadata", field)
		for key, value := range sent.Map("metadata", field) {
			if strings.HasPrefix(key, object.Prefix) && !object.Equal(stored[key], value) {
				return false
			}
		}
	}
	return !live.Terminating()
}

// Update replaces an object. If a response was lost, the next attempt meets a
// conflict with the first, which the caller resolves like any other.
func (c *Client) Update(ctx context.Context, r Resource, o *object.Object, w WriteOptions) (*object.Object, error) {
	what := "Updating resource " + o.String()
	updated, err := c.send(ctx, r, r.item(http.MethodPut, o.Namespace(), o.Name()), o, c.writing(what, r, w), w)
	return updated, failed(what, err)
}

// Patch sends a merge patch, which unlike a JSON patch is harmless to repeat after a lost response.
func (c *Client) Patch(ctx context.Context, r Resource, namespace, name string, patch map[string]any, w WriteOptions) (*object.Object, error) {
	what := "Patching resource " + r.describe(namespace, name)
	req := r.item(http.MethodPatch, namespace, name)
	req.contentType = string(types.MergePatchType)
	patched, err := c.send(ctx, r, req, object.New(patch), c.writing(what, r, w), w)
	return patched, failed(what, err)
}

// Delete deletes an object, leaving its dependents to the garbage collector. It
// returns the object if that is still terminating, and nil if it is gone or
// another object has taken its name.
func (c *Client) Delete(ctx context.Context, r Resource, live *object.Object, w WriteOptions) (remaining *object.Object, err error) {
	options := metav1.DeleteOptions{
		TypeMeta:          metav1.TypeMeta{APIVersion: "v1", Kind: "DeleteOptions"},
		PropagationPolicy: new(metav1.DeletePropagationBackground),
		Preconditions:     &metav1.Preconditions{},
	}
	if live.UID() != "" {
		options.Preconditions.UID = new(types.UID(live.UID()))
	}
	if w.IfUnchanged {
		options.Preconditions.ResourceVersion = new(live.ResourceVersion())
	}
	if w.DryRun {
		options.DryRun = []string{metav1.DryRunAll}
	}
	body, err := json.Marshal(options)
	if err != nil {
		return nil, err
	}

	what := "Deleting resource " + live.String()
	served, err := c.whereServed(ctx, r, func(r Resource) (err error) {
		req := r.item(http.MethodDelete, live.Namespace(), live.Name())
		// The server goes by the body, but audit logs and proxies see only the URL.
		req.params = url.Values{"dryRun": options.DryRun}
		remaining, err = c.write(ctx, r, req, body, c.writing(what, r, w), w)
		return err
	})
	switch {
	case !served, isAbsent(err):
		return nil, nil
	case err == nil && lingers(remaining):
		return remaining, nil
	case err == nil:
		return nil, nil
	case apierrors.IsConflict(err):
		current, getErr := c.Get(ctx, r, live.Namespace(), live.Name())
		if getErr != nil || current == nil || current.UID() != live.UID() {
			return nil, getErr
		}
		if current.Terminating() {
			return current, nil
		}
	}
	return nil, failed(what, err)
}

// lingers reads the response to a delete: a Status, the object as it was when removed, or one that is terminating.
func lingers(response *object.Object) bool {
	grace, graceful := response.Int("metadata", "deletionGracePeriodSeconds")
	removedAtOnce := graceful && grace == 0 && len(response.Finalizers()) == 0 && !response.Is(object.Namespace)
	return response.Terminating() && !removedAtOnce
}

func (c *Client) writing(what string, r Resource, w WriteOptions) *retrier {
	retry := c.reading(what)
	retry.answerTimeout = cmp.Or(c.answerTimeout, WriteTimeout)
	retry.gate, retry.Request = w.Gate, rejection.Request{Plural: r.Plural, Stores: !w.DryRun, AwaitsWebhook: w.AwaitWebhook}
	retry.report = func(err error) {
		if w.OnRetry != nil {
			w.OnRetry(failed(what, err))
		} else {
			c.reportRetry(what, errors.New(c.redact(err.Error())))
		}
	}
	return retry
}

// send writes content as the plugin's field manager.
func (c *Client) send(ctx context.Context, r Resource, req *request, content *object.Object, retry *retrier, w WriteOptions) (*object.Object, error) {
	body, err := content.MarshalJSON()
	if err != nil {
		return nil, err
	}
	req.params = url.Values{"fieldManager": {FieldManager}, "fieldValidation": {w.FieldValidation}}
	if w.DryRun {
		req.params.Set("dryRun", metav1.DryRunAll)
	}
	return c.write(ctx, r, req, body, retry, w)
}

func (c *Client) write(ctx context.Context, r Resource, req *request, body []byte, retry *retrier, w WriteOptions) (*object.Object, error) {
	req.body, req.onWarning = body, w.OnWarning
	if req.onWarning == nil && c.opts.OnWarning != nil {
		req.onWarning = func(text string) { c.opts.OnWarning(c.redact(text)) }
	}
	if kind := r.GroupKind(); !w.DryRun && (kind == object.CustomResourceDefinition || kind == object.APIService) {
		defer c.catalog.forget()
	}
	var content map[string]any
	if err := c.receive(ctx, req, retry, func(body io.Reader) error { return json.UnmarshalRead(body, &content, decodeObjects()) }); err != nil {
		return nil, err
	}
	return object.New(content), nil
}
