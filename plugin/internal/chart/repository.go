package chart

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"

	"go.yaml.in/yaml/v3"
	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
)

// indexEntry is what we need of one version of a chart in an index.yaml.
type indexEntry struct {
	Name    string
	Version string
	URLs    []string
}

func (f *fetcher) fromRepositoryAt(ctx context.Context, address *url.URL, name, version string) (*chartv2.Chart, error) {
	repo, err := repositoryAt(address)
	if err != nil {
		return nil, err
	}
	return f.fromRepository(ctx, repo, name, version)
}

func (f *fetcher) fromRepository(ctx context.Context, repo repository, name, version string) (*chartv2.Chart, error) {
	address := repo.address.JoinPath(name)
	if address.Scheme == "oci" {
		return f.fromRegistry(ctx, address, version)
	}
	return f.cached(address, version, isPinned(version), func() ([]byte, error) {
		entries, err := f.indexEntries(ctx, repo, name)
		if err != nil {
			return nil, err
		}
		links := map[string]string{}
		for _, entry := range slices.Backward(entries) {
			if len(entry.URLs) > 0 {
				links[entry.Version] = entry.URLs[0]
			}
		}
		picked, err := pickVersion(slices.Sorted(maps.Keys(links)), version, shownAddress(address))
		if err != nil {
			return nil, err
		}
		return f.followLink(ctx, repo, links[picked], picked)
	})
}

// followLink downloads an archive that the index names, which may be on another host or in a registry.
func (f *fetcher) followLink(ctx context.Context, repo repository, link, version string) ([]byte, error) {
	target, err := indexAddress(repo).Parse(link)
	if err != nil {
		return nil, loadFailure(CodeUnreadable, shownAddress(repo.address), "the index has no valid URL for version "+version, "tell the repository's owner")
	}
	if target.Scheme == "oci" {
		target.User = nil
		return f.pull(ctx, target, version)
	}
	// A token in the repository's query is also for its archives.
	if target.RawQuery == "" && sameOrigin(target, repo.address) {
		target.RawQuery = repo.address.RawQuery
	}
	return f.download(ctx, repo, target, false)
}

func indexAddress(repo repository) *url.URL {
	address := repo.address.JoinPath("index.yaml")
	address.User = nil
	return address
}

func (f *fetcher) indexEntries(ctx context.Context, repo repository, name string) ([]indexEntry, error) {
	address := indexAddress(repo)
	data, found := f.indexes[address.String()]
	if !found {
		var err error
		if data, err = f.download(ctx, repo, address, true); err != nil {
			return nil, err
		}
		f.indexes[address.String()] = data
	}
	if entries := entriesByLayout(data, name); entries != nil {
		return entries, nil
	}
	var index struct{ Entries map[string][]indexEntry }
	unmarshal := yaml.Unmarshal
	if json.Valid(data) {
		unmarshal = json.Unmarshal
	}
	if unmarshal(data, &index) != nil || index.Entries == nil {
		return nil, loadFailure(CodeUnreadable, shownAddress(address), "this is not the index of a chart repository", "check the repository's address")
	}
	entries, found := index.Entries[name]
	if !found {
		return nil, loadFailure(CodeNotFound, shownAddress(repo.address), fmt.Sprintf("the repository has no chart %q", name),
			nearestOr(name, slices.Sorted(maps.Keys(index.Entries)), "check the name and the repository"))
	}
	return entries, nil
}

// entriesByLayout parses only one chart's part of an index that is laid out as Helm writes it, or else returns nil.
// The whole of a large index takes seconds.
func entriesByLayout(index []byte, name string) []indexEntry {
	_, rest, _ := bytes.Cut(index, []byte("\n  "+name+":\n"))
	end := 0
	for line := range bytes.Lines(rest) {
		text := bytes.TrimSpace(line)
		isBelow := bytes.HasPrefix(line, []byte("   ")) || bytes.HasPrefix(line, []byte("  - ")) || string(text) == "-"
		if !isBelow && len(text) > 0 && text[0] != '#' {
			break
		}
		end += len(line)
	}
	var entries []indexEntry
	if yaml.Unmarshal(rest[:end], &entries) != nil || len(entries) == 0 || entries[0].Name != name {
		return nil
	}
	return entries
}
