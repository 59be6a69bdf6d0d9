package plan

import "strings"

// ShortName returns "kind/name", with the name that Target has.
func (c *Change) ShortName() string {
	return strings.ToLower(c.Target().Kind()) + "/" + c.Target().DisplayName()
}
