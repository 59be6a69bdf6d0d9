package object

// Prefix starts every label and annotation that kapp defines.
const Prefix = "kapp.k14s.io/"

// Labels on an app's objects.
const (
	LabelApp         = Prefix + "app"
	LabelAssociation = Prefix + "association"
	LabelOrphaned    = Prefix + "orphaned"
	// LabelSeries joins the instances of one generateName manifest.
	LabelSeries = Prefix + "series"
	// LabelConfig marks a ConfigMap that carries a Config.
	LabelConfig = Prefix + "config"
	// LabelIsApp marks an app's record.
	LabelIsApp = Prefix + "is-app"
)

// Annotations that a deploy writes.
const (
	AnnotationIdentity         = Prefix + "identity"
	AnnotationOriginal         = Prefix + "original"
	AnnotationOriginalDiff     = Prefix + "original-diff"
	AnnotationOriginalDiffFull = Prefix + "original-diff-full"
	AnnotationOriginalDiffMD5  = Prefix + "original-diff-md5"
	// AnnotationOriginalDigest stands in for an original that is too large to store.
	AnnotationOriginalDigest  = Prefix + "original-digest"
	AnnotationLastRenewedTime = Prefix + "last-renewed-time"
	// AnnotationSeriesIndex numbers the instances of a series from 1.
	AnnotationSeriesIndex = Prefix + "series-index"
	// AnnotationHookRun marks what a hook has left. It is "v1", and for a Job or Pod "v1;RUN;EVENT".
	AnnotationHookRun = Prefix + "hook-run"
	// AnnotationChartCRD marks an object from a chart's crds/, as "v1;CHART;VERSION".
	AnnotationChartCRD = Prefix + "chart-crd"
	// AnnotationDecrypted names the fields that SOPS had encrypted, as "v1;PATH;PATH".
	AnnotationDecrypted = Prefix + "decrypted"
)

// Annotations that users write.
const (
	AnnotationChangeGroup         = Prefix + "change-group"
	AnnotationChangeRule          = Prefix + "change-rule"
	AnnotationOptionalGroups      = Prefix + "optional-groups"
	AnnotationDisableDefaultOrder = Prefix + "disable-default-change-group-and-rules"

	AnnotationExists           = Prefix + "exists"
	AnnotationNoop             = Prefix + "noop"
	AnnotationOwnedForDeletion = Prefix + "owned-for-deletion"

	AnnotationVersioned             = Prefix + "versioned"
	AnnotationVersionedKeepOriginal = Prefix + "versioned-keep-original"
	AnnotationVersionedExplicitRef  = Prefix + "versioned-explicit-ref"
	AnnotationNumVersions           = Prefix + "num-versions"
	AnnotationGenerate              = Prefix + "generate"

	AnnotationHook             = Prefix + "hook"
	AnnotationHookWeight       = Prefix + "hook-weight"
	AnnotationHookDeletePolicy = Prefix + "hook-delete-policy"

	AnnotationCreateStrategy  = Prefix + "create-strategy"
	AnnotationUpdateStrategy  = Prefix + "update-strategy"
	AnnotationDeleteStrategy  = Prefix + "delete-strategy"
	AnnotationForeignFields   = Prefix + "foreign-fields"
	AnnotationDisableOriginal = Prefix + "disable-original"
	AnnotationNonce           = Prefix + "nonce"
	AnnotationRenewDuration   = Prefix + "renew-duration"

	AnnotationDisableWait           = Prefix + "disable-wait"
	AnnotationDisableAssociatedWait = Prefix + "disable-associated-resources-wait"
	AnnotationMinimumReplicas       = Prefix + "apps-v1-deployment-wait-minimum-replicas-available"
	AnnotationWaitFor               = Prefix + "wait-for"

	AnnotationDisableOwnershipLabels = Prefix + "disable-default-ownership-label-rules"
	AnnotationDisableScoping         = Prefix + "disable-default-label-scoping-rules"
	AnnotationDisableScopingOld      = Prefix + "disable-label-scoping"
	AnnotationDisableSecretgenRebase = Prefix + "disable-default-secretgen-rebase-rules"

	AnnotationDeployLogs           = Prefix + "deploy-logs"
	AnnotationDeployLogsContainers = Prefix + "deploy-logs-container-names"

	// AnnotationAllowCiphertext marks an object whose SOPS ciphertext is decrypted in the cluster.
	AnnotationAllowCiphertext = Prefix + "allow-ciphertext"
)

// AnnotationLastApplied is where "kubectl apply" keeps its copy of a manifest.
const AnnotationLastApplied = "kubectl.kubernetes.io/last-applied-configuration"

// Bookkeeping lists the annotations that describe a write rather than the
// object, and so never appear in a diff.
var Bookkeeping = []string{
	AnnotationIdentity, AnnotationOriginal, AnnotationOriginalDigest,
	AnnotationOriginalDiff, AnnotationOriginalDiffFull, AnnotationOriginalDiffMD5,
}
