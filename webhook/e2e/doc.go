// Package e2e tests the built webhook, and the manifests that install it, against a real control plane.
//
// The webhook sees every write to a cluster, so these tests start a cluster of
// their own and run one after another. Its pods are only simulated: a process
// that listens on the Service's cluster IP, a loopback address, stands for them.
package e2e
