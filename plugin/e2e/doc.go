// Package e2e tests the built binary against a real control plane. Its other
// files are the harness; package testcluster says how to steer pods.
//
// A Go test begins with [New], which gives it a namespace, a user and a home of its own:
//
//	e := New(t)
//	e.Deploy(manifest).Run().Exits(0).Contains("Succeeded")
//	e.Mark()
//	e.Deploy(manifest).Run().Exits(0)
//	e.WantWrites()
//
// Tests run in parallel on one cluster, so anything cluster-wide needs the
// namespace in its name. "$NS" stands for it in manifests, files and arguments.
//
// # Scripts
//
// Each file in testdata/script is a test in testscript's language, with these commands added:
//
//	[!] kapp ARGS                  the binary, under that name, as the test's user
//	[!] kubectl-kapp ARGS          the same under its own name
//	[!] kubectl ARGS               as the administrator; "kubectl kapp" runs as the test's user
//	exits CODE PROGRAM ARGS        one of those three, which must exit with this code
//	[!] eventually [-stdout=REGEXP] PROGRAM ARGS
//	                               repeat one of them until it succeeds (with !, fails) and its output matches
//	install PROGRAMS...            put helm or sops on PATH; Go tests call [Installed]
//	mark                           forget the requests so far
//	requests                       print the test's user's requests, as "create configmaps/settings"
//	writes [COUNT [REGEXP]]        print the writes among them; there must be COUNT that match
//	restrict VERBS RESOURCES...    go on as a new user who may do only this in $NS; see [Allow]
//	grant-cluster VERBS RESOURCES...  let that user do this everywhere
//	unrestrict                     go back to the test's own user
//	finish JOB [failure]           end a Job whose image holds it
//
// To run in the background, write "exec kapp ARGS &".
//
// # Sharing a cluster
//
// With KAPP_TEST_CLUSTER set to the directory of "make cluster", the tests use that cluster.
package e2e
