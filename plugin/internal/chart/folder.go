package chart

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"helm.sh/helm/v4/pkg/chart/loader/archive"
	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/ignore"
)

// fromFolder reads a chart and fetches what it lacks. Helm's own reader would unpack vendored archives outside our limit.
func (f *fetcher) fromFolder(ctx context.Context, folder, version string) (*chartv2.Chart, error) {
	if _, err := os.Stat(folder); err != nil {
		return nil, unreadablePath(folder, err)
	}
	if _, err := os.Stat(filepath.Join(folder, "Chart.yaml")); errors.Is(err, fs.ErrNotExist) {
		return nil, loadFailure(CodeInvalidChart, folder, "the folder has no Chart.yaml", "name the chart's own folder, or use -f for plain manifests")
	}
	ignoreFile := filepath.Join(folder, ignore.HelmIgnore)
	rules, err := ignore.ParseFile(ignoreFile)
	if errors.Is(err, fs.ErrNotExist) {
		rules = ignore.Empty()
	} else if err != nil {
		return nil, loadFailure(CodeInvalidChart, ignoreFile, err.Error(), "correct the file")
	}
	rules.AddDefaults()
	files, err := f.readTree(folder, "", rules)
	if err != nil {
		return nil, err
	}
	c, err := f.assemble(files, folder)
	if err != nil {
		return nil, err
	}
	if err := checkVersion(c, folder, version); err != nil {
		return nil, err
	}
	return c, f.fetchDependencies(ctx, c, folder)
}

// readTree returns the files below a folder of the chart. It follows links, as Helm does.
func (f *fetcher) readTree(root, folder string, rules *ignore.Rules) ([]*archive.BufferedFile, error) {
	entries, err := os.ReadDir(filepath.Join(root, folder))
	if err != nil {
		return nil, unreadablePath(filepath.Join(root, folder), err)
	}
	var files []*archive.BufferedFile
	for _, entry := range entries {
		name := path.Join(folder, entry.Name())
		onDisk := filepath.Join(root, name)
		switch info, err := os.Stat(onDisk); {
		case err != nil:
			// Editors leave dangling links as locks.
			if link, linkErr := entry.Info(); linkErr != nil || !rules.Ignore(name, link) {
				return nil, unreadablePath(onDisk, err)
			}
		case rules.Ignore(name, info):
		case info.IsDir():
			below, err := f.readTree(root, name, rules)
			if err != nil {
				return nil, err
			}
			files = append(files, below...)
		case !info.Mode().IsRegular():
			return nil, loadFailure(CodeInvalidChart, onDisk, "this is not a regular file", "remove it, or list it in .helmignore")
		default:
			data, err := f.readFile(onDisk)
			if err != nil {
				return nil, err
			}
			files = append(files, &archive.BufferedFile{Name: name, Data: bytes.TrimPrefix(data, []byte("\ufeff"))})
		}
	}
	return files, nil
}

func (f *fetcher) readFile(name string) ([]byte, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, unreadablePath(name, err)
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, f.remaining+1))
	if err != nil {
		return nil, unreadablePath(name, err)
	}
	return data, f.spend(int64(len(data)), name)
}

func unreadablePath(name string, err error) error {
	// The position already names the path.
	if pathError, found := errors.AsType[*fs.PathError](err); found {
		err = pathError.Err
	}
	return loadFailure(CodeUnreadable, name, "cannot be read: "+err.Error(), "check the path and its permissions")
}
