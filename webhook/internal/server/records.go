package server

import (
	"context"
	"encoding/json"
	"hash/maphash"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/klauspost/compress/snappy"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"

	"github.com/kubectlkapp/kubectl-kapp/shared/graph"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
	"github.com/kubectlkapp/kubectl-kapp/shared/record"
	"github.com/kubectlkapp/kubectl-kapp/webhook/internal/admit"
)

const (
	// recordPage is small because a record can be a megabyte.
	recordPage = 100
	// suggestionLimit is the most groups that are searched for a similar name.
	suggestionLimit = 500
)

// cachedRecord is all that is kept of a record.
type cachedRecord struct {
	value string
	// summary is compressed JSON, since summaries repeat themselves and would fill most of the heap. It is "" or readable.
	summary string
	groups  []groupID
}

// groupID is the hash of a group's name. As strings, the groups would be most of what each garbage collection has to follow.
type groupID uint64

var groupSeed = maphash.MakeSeed()

func idOf(group string) groupID { return groupID(maphash.String(groupSeed, group)) }

func (r cachedRecord) decodeSummary() *graph.Summary {
	var summary graph.Summary
	if text, err := snappy.Decode(nil, []byte(r.summary)); err != nil || json.Unmarshal(text, &summary) != nil {
		return nil
	}
	return &summary
}

// recordCache indexes the cluster's app records. One goroutine writes to it.
type recordCache struct {
	listed atomic.Bool

	mu      sync.RWMutex
	records map[types.NamespacedName]cachedRecord
	holders map[string][]types.NamespacedName
	// groups counts, by namespace, how often each group is declared.
	groups map[string]map[groupID]int32
}

func newRecordCache() *recordCache {
	return &recordCache{
		records: map[types.NamespacedName]cachedRecord{},
		holders: map[string][]types.NamespacedName{},
		groups:  map[string]map[groupID]int32{},
	}
}

func (c *recordCache) run(ctx context.Context, client kubernetes.Interface, log *slog.Logger) {
	configMaps := client.CoreV1().ConfigMaps(metav1.NamespaceAll)
	listWatcher{
		what:     "the app records",
		selector: metav1.ListOptions{LabelSelector: object.LabelIsApp, Limit: recordPage},
		list: func(ctx context.Context, options metav1.ListOptions) (string, error) {
			gone := maps.Clone(c.records)
			for {
				page, err := configMaps.List(ctx, options)
				if err != nil {
					return "", err
				}
				for i := range page.Items {
					name := nameOf(&page.Items[i])
					c.put(name, page.Items[i].Data)
					delete(gone, name)
				}
				if options.Continue = page.Continue; options.Continue == "" {
					for name := range gone {
						c.put(name, nil)
					}
					c.listed.Store(true)
					return page.ResourceVersion, nil
				}
			}
		},
		watch: configMaps.Watch,
		handle: func(event watch.Event) {
			if configMap, isConfigMap := event.Object.(*corev1.ConfigMap); isConfigMap {
				if event.Type == watch.Deleted {
					configMap.Data = nil
				}
				c.put(nameOf(configMap), configMap.Data)
			}
		},
	}.run(ctx, log)
}

func nameOf(configMap *corev1.ConfigMap) types.NamespacedName {
	return types.NamespacedName{Namespace: configMap.Namespace, Name: configMap.Name}
}

// put stores a record, or forgets it if its data is nil or has no readable spec.
func (c *recordCache) put(name types.NamespacedName, data map[string]string) {
	decoded, _ := admit.ReadRecord(data) // An unreadable record got a warning when it was written.
	var now cachedRecord
	if now.value = admit.HeldValue(decoded); decoded != nil && decoded.Summary != nil {
		now.summary = string(snappy.Encode(nil, []byte(data[record.KeySummary])))
		for _, group := range ownGroups(decoded.Summary) {
			now.groups = append(now.groups, idOf(group))
		}
	}
	was, known := c.records[name]
	if known && decoded != nil && now.value == was.value && now.summary == was.summary {
		return
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.records, name)
	c.holders[was.value] = slices.DeleteFunc(c.holders[was.value], func(holder types.NamespacedName) bool { return holder == name })
	if len(c.holders[was.value]) == 0 {
		delete(c.holders, was.value)
	}
	c.countGroups(name.Namespace, was.groups, -1)
	if decoded != nil {
		c.records[name] = now
		c.holders[now.value] = append(c.holders[now.value], name)
		c.countGroups(name.Namespace, now.groups, +1)
	}
}

// ownGroups differs from graph.Groups in leaving out the groups that exist in every app. It may repeat one.
func ownGroups(summary *graph.Summary) []string {
	if summary == nil {
		return nil
	}
	groups := slices.Clone(summary.Declared)
	for _, class := range summary.Classes {
		groups = append(groups, class.Groups...)
	}
	return groups
}

func (c *recordCache) countGroups(namespace string, groups []groupID, change int32) {
	counts := c.groups[namespace]
	if counts == nil {
		counts = map[groupID]int32{}
		c.groups[namespace] = counts
	}
	for _, group := range groups {
		if counts[group] += change; counts[group] == 0 {
			delete(counts, group)
		}
	}
	if len(counts) == 0 {
		delete(c.groups, namespace)
	}
}

func (c *recordCache) checkSynced() error {
	if !c.listed.Load() {
		return errNotSynced
	}
	return nil
}

func (c *recordCache) size() int {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return len(c.records)
}

func (c *recordCache) Holders(value string) ([]admit.App, error) {
	if err := c.checkSynced(); err != nil {
		return nil, err
	}
	c.mu.RLock()
	defer c.mu.RUnlock()
	var apps []admit.App
	for _, name := range c.holders[value] {
		apps = append(apps, admit.App{Namespace: name.Namespace, Name: name.Name, Summary: c.records[name].decodeSummary()})
	}
	return apps, nil
}

func (c *recordCache) Groups(namespace string, wanted []string) ([]string, error) {
	if err := c.checkSynced(); err != nil {
		return nil, err
	}
	c.mu.RLock()
	defer c.mu.RUnlock()
	counts := c.groups[namespace]
	declared := slices.DeleteFunc(slices.Clone(wanted), func(group string) bool { return counts[idOf(group)] == 0 })
	if len(declared) == len(wanted) || len(counts) > suggestionLimit {
		return declared, nil
	}
	return c.groupNames(namespace), nil
}

// groupNames decodes only the summaries that add a name, since many apps may share their groups.
func (c *recordCache) groupNames(namespace string) []string {
	names := map[groupID]string{}
	unnamed := func(id groupID) bool { return names[id] == "" }
	for name, cached := range c.records {
		if name.Namespace == namespace && slices.ContainsFunc(cached.groups, unnamed) {
			for _, group := range ownGroups(cached.decodeSummary()) {
				names[idOf(group)] = group
			}
		}
	}
	return slices.Collect(maps.Values(names))
}
