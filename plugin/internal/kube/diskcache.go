package kube

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unicode"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// cacheLifetime is kubectl's.
const cacheLifetime = 6 * time.Hour

const groupsFile = "servergroups.json"

// diskCache is one cluster's directory in kubectl's discovery cache, or "" for
// none. client-go's own reader is not used because its misses are fetched
// outside our retries, and its refresh rewrites every file.
type diskCache string

func newDiskCache(cacheDir, host string) diskCache {
	if cacheDir == "" {
		return ""
	}
	host = strings.TrimPrefix(strings.TrimPrefix(host, "https://"), "http://")
	safeHost := strings.Map(func(r rune) rune {
		if r <= unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("()/.", r)) {
			return r
		}
		return '_'
	}, host)
	return diskCache(filepath.Join(cacheDir, "discovery", safeHost))
}

func resourcesFile(gv schema.GroupVersion) string {
	return filepath.Join(gv.Group, gv.Version, "serverresources.json")
}

// groups returns the cached groups, or nil.
func (d diskCache) groups() []metav1.APIGroup {
	var list metav1.APIGroupList
	if !d.read(groupsFile, &list) {
		return nil
	}
	return list.Groups
}

// resources returns what is cached for a group version, or nil.
func (d diskCache) resources(gv schema.GroupVersion) *metav1.APIResourceList {
	var list metav1.APIResourceList
	if !d.read(resourcesFile(gv), &list) {
		return nil
	}
	return &list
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

func (d diskCache) read(name string, into any) bool {
	path, usable := d.path(name)
	if !usable {
		return false
	}
	info, err := os.Stat(path)
	if err != nil || time.Since(info.ModTime()) > cacheLifetime {
		return false
	}
	data, err := os.ReadFile(path)
	return err == nil && json.Unmarshal(data, into) == nil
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
