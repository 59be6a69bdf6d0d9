package manifest

import (
	"fmt"

	"github.com/kubectlkapp/kubectl-kapp/shared/check"
	"github.com/kubectlkapp/kubectl-kapp/shared/object"
)

// The codes of this package's findings.
const (
	CodeEncoding         check.Code = "invalid-encoding"
	CodeSyntax           check.Code = "invalid-syntax"
	CodeValue            check.Code = "invalid-value"
	CodeDuplicateKey     check.Code = "duplicate-key"
	CodeMissingSeparator check.Code = "missing-separator"
	CodeNotAnObject      check.Code = "not-an-object"
	CodeKustomization    check.Code = "kustomization-as-file"
	CodeMissingField     check.Code = "missing-field"
	CodeFieldType        check.Code = "wrong-field-type"
	CodeEncrypted        check.Code = "encrypted-input"
	CodeInputTooLarge    check.Code = "input-too-large"
	CodeObjectTooLarge   check.Code = "object-too-large"
	CodeTooDeep          check.Code = "nesting-too-deep"
	CodeTooManyErrors    check.Code = "too-many-errors"
)

// headingValidation is what kapp prints above missing fields.
const headingValidation = "Validation errors"

// InputTooLarge is the refusal of input that passes MaxInput at a position.
func InputTooLarge(at object.Position) check.Finding {
	return failure(CodeInputTooLarge, at,
		fmt.Sprintf("the input is larger than the limit of %d MiB, with aliases expanded", MaxInput>>20),
		"split it into several apps")
}

func objectTooLarge(at object.Position) check.Finding {
	return failure(CodeObjectTooLarge, at,
		fmt.Sprintf("the object is larger than the limit of %d MiB, with aliases expanded", maxObject>>20),
		"split it, since the API server takes no larger request")
}

func tooDeep(at object.Position) check.Finding {
	return failure(CodeTooDeep, at,
		fmt.Sprintf("the nesting is deeper than the limit of %d levels", maxDepth),
		"flatten the object, or keep that part in a string")
}

func tooManyErrors(at object.Position) check.Finding {
	return failure(CodeTooManyErrors, at, "too many errors, so reading stopped here", "check that these are the right files")
}

func failure(code check.Code, at object.Position, message, remedy string) check.Finding {
	return check.Finding{Code: code, Severity: check.Error, Position: at, Message: message, Remedy: remedy}
}

// IsLimit reports whether a code is that of a limit on size or nesting.
func IsLimit(code check.Code) bool {
	return code == CodeInputTooLarge || code == CodeObjectTooLarge || code == CodeTooDeep
}
