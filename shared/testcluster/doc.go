// Package testcluster runs a real Kubernetes control plane on loopback for
// tests, the demo and benchmarks: etcd, the API server with RBAC and an audit
// log, the controller manager and the scheduler. Only the kubelet is simulated.
//
// # Pods
//
// There is one node, always Ready. A pod becomes ready at once or, if it runs to
// completion as a Job's pods do, succeeds at once. A word in the image's name
// makes a container, or an init container, behave otherwise:
//
//	missing   never starts: ImagePullBackOff, with warning events
//	crash     exits 1: CrashLoopBackOff, or a failed pod under restartPolicy Never
//	fail      the same; give a Job backoffLimit 0, or it retries for minutes
//	hold      runs until [Cluster.Finish] ends it
//	unready   runs, but never becomes ready
//
// A container's log is the text of the pod's [LogAnnotation], or else one line
// that says it started and one that says how it ended. Pods have no IP address.
//
// # Volumes and Services
//
// A claim is bound at once, unless its storage class's name contains "missing".
// Cluster IPs are loopback addresses, so a local process that listens on one is
// that Service.
package testcluster
