// Package manifest turns the bytes of YAML and JSON files into objects, with
// the values that kubectl would read and the line of every field.
//
// A file is cut into documents, and each is parsed once into a tree of nodes.
// The tree is measured against the limits before any alias is expanded.
package manifest

import (
	"iter"

	"github.com/kubectlkapp/kubectl-kapp/plugin/internal/parallel"
	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// Stdin is the Name of the File that standard input gave.
const Stdin = "stdin"

const (
	// batchSize is how many documents are parsed between checks of the totals.
	batchSize = 1024
	// maxErrors stops the reading of input that is clearly not a set of manifests.
	maxErrors = 1000
)

// Dialect says how strictly a file is read.
type Dialect int

// The dialects. Users cannot correct others' charts, so what Helm accepts in one passes without a word.
const (
	// Plain is that of the user's own files.
	Plain Dialect = iota
	// InChart lets the last of a repeated key win, whichever key it is, and skips a List's null items.
	InChart
	// FromTemplate is InChart, cut into documents as Helm cuts a template's output:
	// at every line that starts with ---, and without the space before a document.
	FromTemplate
)

// File is one input.
type File struct {
	Dialect Dialect
	// Name is a path, a URL or Stdin.
	Name string
	Data []byte
	// BuiltFrom holds the files that kustomize read, if this is its output.
	BuiltFrom []File
	// Decrypted holds the values in Data that SOPS had encrypted. Parse marks the objects that have them.
	Decrypted []DecryptedField
	// stored holds the documents as they were before Decrypt.
	stored []document
}

// Parse returns the objects of the files in order, and all their problems.
// Lists are expanded, and status and the server's own metadata are dropped.
// If any finding is an error, objects are missing.
func Parse(files []File) ([]*object.Object, check.Findings) {
	readers, stop := load(files, func(r *reader) {
		// Without aliases, the objects take no more memory than the tree, which is then freed.
		if r.aliases == 0 {
			r.build()
		}
	})
	if stop == nil {
		parallel.OnAllCores(readers, func(_ int, r *reader) { r.build() })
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
	var readers []*reader
	expanded, errors := 0, 0
	for batch := range inBatches(files) {
		parallel.OnAllCores(batch, func(_ int, r *reader) {
			r.load()
			loaded(r)
		})
		// The totals grow in input order, so that every run stops at the same document.
		for _, r := range batch {
			readers = append(readers, r)
			expanded, errors = expanded+r.size, errors+r.errors
			switch {
			case expanded > MaxInput:
				return readers, check.Findings{InputTooLarge(r.document.position(1))}
			case errors > maxErrors:
				return readers, check.Findings{tooManyErrors(r.document.position(1))}
			}
		}
	}
	return readers, nil
}

// inBatches yields a reader for each document, batchSize at a time.
func inBatches(files []File) iter.Seq[[]*reader] {
	return func(yield func([]*reader) bool) {
		var batch []*reader
		for _, file := range files {
			marker := newMarker(file.Decrypted)
			for d := range documents(file) {
				if batch = append(batch, &reader{document: d, marker: marker}); len(batch) < batchSize {
					continue
				}
				if !yield(batch) {
					return
				}
				batch = nil
			}
		}
		yield(batch)
	}
}
