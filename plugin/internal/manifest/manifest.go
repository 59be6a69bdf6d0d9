// Package manifest turns the bytes of YAML and JSON files into objects, with
// the values that kubectl would read and the line of every field.
//
// A file is cut into documents, and each is parsed once into a tree of nodes.
// The tree is measured against the limits before any alias is expanded.
package manifest

import (
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Stdin is the Name of the File that standard input gave.
const Stdin = "stdin"

const (
	// batchSize is how many documents are parsed between looks at the totals.
	batchSize = 1024
	// maxErrors ends the reading of what is plainly not a set of manifests.
	maxErrors = 1000
)

// File is one input.
type File struct {
	// Name is a path, a URL or Stdin.
	Name string
	Data []byte
	// BuiltFrom holds the files that kustomize read, if this is its output.
	BuiltFrom []File
}

// Parse returns the objects of the files in order, and all their problems.
// Lists are expanded, and status and the server's own metadata are dropped.
// If any finding is an error, objects are missing.
func Parse(files []File) ([]*object.Object, check.Findings) {
	readers, stop := load(files, func(r *reader) {
		// Without aliases, building takes no more room than the tree that it frees.
		if !r.aliased() {
			r.build()
		}
	})
	if stop == nil {
		inParallel(readers, (*reader).build)
	}
	var objects []*object.Object
	var findings check.Findings
	for _, r := range readers {
		objects = append(objects, r.objects...)
		findings = append(findings, r.findings.Sorted()...)
	}
	return objects, append(findings, stop...)
}

// Vet checks only the syntax and the limits of files that another program is to
// read. It also returns their size with aliases expanded.
func Vet(files []File) (size int, findings check.Findings) {
	readers, stop := load(files, func(r *reader) { r.root = nil })
	for _, r := range readers {
		size += r.size
		findings = append(findings, r.findings...)
	}
	return size, append(findings, stop...)
}

// load parses and measures each document and passes it to loaded. The findings
// say why it stopped early, if it did.
func load(files []File, loaded func(*reader)) ([]*reader, check.Findings) {
	size := 0
	for _, file := range files {
		if size += len(file.Data); size > MaxInput {
			return nil, check.Findings{InputTooLarge(object.Position{File: file.Name})}
		}
	}
	run := batches{loaded: loaded}
	for _, file := range files {
		for d := range documents(file) {
			run.readers = append(run.readers, &reader{document: d})
			if len(run.readers)-run.done < batchSize {
				continue
			}
			if stop := run.flush(); stop != nil {
				return run.readers, stop
			}
		}
	}
	stop := run.flush()
	return run.readers, stop
}

// batches keeps totals in input order, so that a refusal names the same document on every run.
type batches struct {
	loaded             func(*reader)
	readers            []*reader
	done, size, errors int
}

func (b *batches) flush() check.Findings {
	pending := b.readers[b.done:]
	b.done = len(b.readers)
	inParallel(pending, func(r *reader) {
		r.load()
		b.loaded(r)
	})
	for i, r := range pending {
		b.size += r.size
		b.errors += r.errors
		var stop check.Finding
		switch {
		case b.size > MaxInput:
			stop = InputTooLarge(r.document.position(1))
		case b.errors > maxErrors:
			stop = tooManyErrors(r.document.position(1))
		default:
			continue
		}
		b.readers = b.readers[:b.done-len(pending)+i+1]
		return check.Findings{stop}
	}
	return nil
}

func inParallel(readers []*reader, work func(*reader)) {
	var next atomic.Int64
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), len(readers)) {
		workers.Go(func() {
			for i := next.Add(1); i <= int64(len(readers)); i = next.Add(1) {
				work(readers[i-1])
			}
		})
	}
	workers.Wait()
}
