package planfile

// Cluster identifies a cluster by the UIDs of long-lived objects, since one URL
// may lead to several clusters and one cluster have several URLs. A UID is empty
// if the user may not read its object, or there is none.
type Cluster struct {
	URL string `json:"url"`
	// SystemUID is that of the Namespace kube-system.
	SystemUID string `json:"systemUID,omitempty"`
	// RootCAUID is that of the ConfigMap kube-root-ca.crt beside the app's record.
	RootCAUID string `json:"rootCAUID,omitempty"`
	RecordUID string `json:"recordUID,omitempty"`
}

// Same goes by the best evidence that both sides have.
func (c Cluster) Same(other Cluster) bool {
	for _, uids := range [][2]string{{c.SystemUID, other.SystemUID}, {c.RootCAUID, other.RootCAUID}, {c.RecordUID, other.RecordUID}} {
		if uids[0] != "" && uids[1] != "" {
			return uids[0] == uids[1]
		}
	}
	return c.URL == other.URL
}
