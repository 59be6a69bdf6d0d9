package kube

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// cacheLifetime is kubectl's.
const cacheLifetime = 6 * time.Hour

const groupsFile = "servergroups.json"

// diskCache is one cluster's directory in kubectl's discovery cache, or "" for none.
type diskCache string

func newDiskCache(cacheDir, host string) diskCache {
	if cacheDir == "" {
		return ""
	}
	host = strings.TrimPrefix(strings.TrimPrefix(host, "https://"), "http://")
	// kubectl makes the same name.
	safeHost := regexp.MustCompile(`[^(\w/.)]`).ReplaceAllString(host, "_")
	return diskCache(filepath.Join(cacheDir, "discovery", safeHost))
}

func resourcesFile(gv schema.GroupVersion) string {
	return filepath.Join(gv.Group, gv.Version, "serverresources.json")
}

// groups returns the cached groups, or nil.
func (d diskCache) groups() []metav1.APIGroup {
	if list := readCache[metav1.APIGroupList](d, groupsFile); list != nil {
		return list.Groups
	}
	return nil
}

func (d diskCache) storeGroups(groups []metav1.APIGroup) error {
	return d.write(groupsFile, metav1.APIGroupList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "APIGroupList"}, Groups: groups})
}

func (d diskCache) storeResources(gv schema.GroupVersion, list metav1.APIResourceList) error {
	list.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "APIResourceList"}
	return d.write(resourcesFile(gv), list)
}

// path refuses a name that leaves the directory: groups and versions come from manifests.
func (d diskCache) path(name string) (string, bool) {
	return filepath.Join(string(d), name), d != "" && filepath.IsLocal(name)
}

// readCache returns nil for a file that is missing, too old or damaged.
func readCache[T any](d diskCache, name string) *T {
	path, usable := d.path(name)
	if !usable {
		return nil
	}
	info, err := os.Stat(path)
	if err != nil || time.Since(info.ModTime()) > cacheLifetime {
		return nil
	}
	var value T
	if data, err := os.ReadFile(path); err != nil || json.Unmarshal(data, &value) != nil {
		return nil
	}
	return &value
}

// write replaces a file in one step, since kubectl may be reading it.
func (d diskCache) write(name string, value any) error {
	path, usable := d.path(name)
	if !usable {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if err := errors.Join(json.NewEncoder(file).Encode(value), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
