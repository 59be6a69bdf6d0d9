package source

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// folder reads the manifests in a folder and below it, sorted by path.
func (l *loader) folder(name string) {
	paths := l.walk(name, map[string]bool{})
	slices.SortFunc(paths, func(a, b string) int { return strings.Compare(filepath.ToSlash(a), filepath.ToSlash(b)) })
	for _, path := range paths {
		if !l.full() {
			l.path(path)
		}
	}
}

// walk follows links, since skipping one would get its objects pruned. It enters each folder once.
func (l *loader) walk(folder string, entered map[string]bool) []string {
	target, err := filepath.Abs(folder)
	if err == nil {
		target, err = filepath.EvalSymlinks(target)
	}
	var entries []fs.DirEntry
	if err == nil && !entered[target] {
		entered[target] = true
		entries, err = os.ReadDir(folder)
	}
	if err != nil {
		l.failPath(folder, err)
	}
	var paths []string
	for _, entry := range entries {
		if isIgnored(entry.Name()) {
			continue
		}
		path, mode := filepath.Join(folder, entry.Name()), entry.Type()
		if mode&fs.ModeSymlink != 0 {
			// A broken link counts as a file, and is reported if it has a manifest's name.
			mode = 0
			if info, err := os.Stat(path); err == nil {
				mode = info.Mode()
			}
		}
		switch {
		case mode.IsDir():
			paths = append(paths, l.walk(path, entered)...)
		case !isManifest(path):
		case mode&(fs.ModeNamedPipe|fs.ModeSocket|fs.ModeDevice) != 0:
			l.fail(path, errors.New("not a regular file"), "move it out of the folder, or give it to -f by name")
		default:
			paths = append(paths, path)
		}
	}
	return paths
}

func isManifest(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name)))
}

// isIgnored recognises the second copy of each file in a mounted ConfigMap
// or Secret (..data), macOS's attribute files and Emacs's locks.
func isIgnored(name string) bool {
	return strings.HasPrefix(name, "..") || strings.HasPrefix(name, "._") || strings.HasPrefix(name, ".#")
}
