package record

import "slices"

// Hooks is what a record knows of the app's hooks. Their manifests are in its revisions.
type Hooks struct {
	// Argo is set if Argo CD's annotations hold for the app's objects.
	Argo bool `json:"argo,omitempty"`
	// OnDelete is set if the newest revision has hooks that a delete has yet to run.
	OnDelete bool `json:"onDelete,omitempty"`
	// Digest is of the hooks that an upgrade runs, as of the last success, without their secret values.
	Digest string `json:"digest,omitempty"`
	// Run is nil unless a command has begun to run hooks and has not succeeded.
	Run *HookRun `json:"run,omitempty"`
}

// HookRun is how far the hooks of one input have got, over all the attempts at it. It is replaced, never edited.
type HookRun struct {
	// ID is also on each Job and Pod of the run.
	ID string `json:"id"`
	// Action is "install", "upgrade", "rollback" or "delete", and Input a digest of its input, without secret values.
	Action string `json:"action"`
	Input  string `json:"input"`
	// Succeeded names the Jobs and Pods that must not run again, as "EVENT KEY".
	Succeeded []string `json:"succeeded,omitempty"`
}

// With returns the run after one more hook has succeeded.
func (r HookRun) With(succeeded string) *HookRun {
	if !slices.Contains(r.Succeeded, succeeded) {
		r.Succeeded = append(slices.Clip(r.Succeeded), succeeded)
	}
	return &r
}

type storedHooks struct {
	Version int `json:"version"`
	Hooks
}
