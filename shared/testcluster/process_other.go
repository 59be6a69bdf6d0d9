//go:build !linux

package testcluster

import "syscall"

// Only Linux can end a child with its parent. Elsewhere that is left to [Cluster.Stop].
func dieWithParent() *syscall.SysProcAttr { return nil }
