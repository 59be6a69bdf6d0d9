package plan

import "github.com/kubectlkapp/kubectl-kapp/shared/object"

// DeleteStrategy returns how a live object asks to leave its app.
func DeleteStrategy(live *object.Object) Strategy { return strategyOf(live, Delete, "") }
