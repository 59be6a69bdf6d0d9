package chart

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"

	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
)

// cached returns the chart in the archive that download gives. It keeps a pinned one, and then needs no download.
func (f *fetcher) cached(address *url.URL, version string, pinned bool, download func() ([]byte, error)) (*chartv2.Chart, error) {
	place := shownAddress(address)
	folder, err := os.UserCacheDir()
	keep := pinned && err == nil
	// The query may be what names the chart. The login never is.
	key := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", place, address.RawQuery, version))
	entry := filepath.Join(folder, "kubectl-kapp", "charts", fmt.Sprintf("%x.tgz", key))
	if keep {
		remaining := f.remaining
		if c, err := f.fromFile(entry, version); err == nil {
			return c, nil
		}
		f.remaining = remaining
	}
	data, err := download()
	if err != nil {
		return nil, err
	}
	// An archive counts as it will when it is read from the cache.
	if err := f.spend(int64(len(data)), place); err != nil {
		return nil, err
	}
	c, err := f.unpack(data, place, version)
	if err == nil && keep {
		// Without a cache, the next run downloads it again.
		_ = writeCacheEntry(entry, data)
	}
	return c, err
}

// writeCacheEntry renames a whole file into place, so that other runs never see a part of it.
func writeCacheEntry(entry string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(entry), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(entry), "partial-")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(file.Name()) }()
	_, err = file.Write(data)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), entry)
}
