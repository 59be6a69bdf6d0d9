package main

import (
	"bytes"
	"fmt"

	"github.com/kubectlkapp/kubectl-kapp/krew/image"
)

// images writes an archive of the webhook's image per platform.
func (r release) images() error {
	for _, target := range r.platforms {
		if target.OS != "linux" {
			return fmt.Errorf("the image is for Linux only, not %s", target.OS)
		}
		binary, err := r.compile("./webhook/cmd/kapp-webhook", target)
		if err != nil {
			return err
		}
		img, err := image.New(binary, target.Arch, r.version)
		if err != nil {
			return err
		}
		var content bytes.Buffer
		if err := image.Write(&content, img, r.version); err != nil {
			return err
		}
		if err := r.write(r.fileName("kapp-webhook", target)+".tar", content.Bytes()); err != nil {
			return err
		}
	}
	return nil
}
