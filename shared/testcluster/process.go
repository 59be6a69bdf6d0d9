package testcluster

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
)

// launch runs a server until ctx ends. If it exits before that, the cluster fails with the end of its log.
func (c *Cluster) launch(ctx context.Context, p Program, path string, args ...string) {
	c.running.Go(func() {
		// The kernel ties a child to the thread that started it, so that thread must outlive the child.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()

		logPath := c.path(string(p) + ".log")
		logFile, err := os.Create(logPath)
		if err != nil {
			c.cancel(err)
			return
		}
		defer logFile.Close()
		cmd := exec.CommandContext(ctx, path, args...)
		cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = logFile, logFile, dieWithParent()
		cmd.Env = []string{"HOME=" + c.Dir} // Nothing of the user's, such as a proxy or a kubeconfig, applies.
		err = cmd.Run()
		text, _ := os.ReadFile(logPath) // The exit is reported with or without its log.
		c.cancel(fmt.Errorf("%s exited (%w):\n%s", p, err, text[max(0, len(text)-2000):]))
	})
}
