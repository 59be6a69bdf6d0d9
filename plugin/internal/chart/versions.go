package chart

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
)

// isPinned reports whether a version names one release. As in Helm, "1.2" is a range.
func isPinned(version string) bool {
	_, err := semver.StrictNewVersion(strings.TrimPrefix(version, "v"))
	return err == nil
}

func versionRange(wanted string) (*semver.Constraints, error) {
	allowed, err := semver.NewConstraint(cmp.Or(wanted, "*"))
	if err != nil {
		return nil, loadFailure(CodeBadReference, "", fmt.Sprintf("%q is neither a version nor a range", wanted),
			"write one such as 1.2.3 or ^1.2, or leave it out for the newest")
	}
	return allowed, nil
}

// versionFits reports whether a version is the wanted one, or in its range. Any fits if none is wanted.
func versionFits(version, wanted string) bool {
	if wanted == "" || wanted == version {
		return true
	}
	allowed, rangeErr := versionRange(wanted)
	parsed, err := semver.NewVersion(version)
	return rangeErr == nil && err == nil && allowed.Check(parsed)
}

func checkVersion(c *chartv2.Chart, place, wanted string) error {
	if versionFits(c.Metadata.Version, wanted) {
		return nil
	}
	return loadFailure(CodeBadReference, place, fmt.Sprintf("the chart has version %s, but %s is asked for", c.Metadata.Version, wanted),
		"ask for that version, or for none")
}

// pickVersion returns the version that is spelled as wanted, or else the newest in its range.
func pickVersion(available []string, wanted, place string) (string, error) {
	if wanted != "" && slices.Contains(available, wanted) {
		return wanted, nil
	}
	allowed, err := versionRange(wanted)
	if err != nil {
		return "", err
	}
	var versions []*semver.Version
	for _, text := range available {
		if version, err := semver.NewVersion(text); err == nil {
			versions = append(versions, version)
		}
	}
	slices.SortStableFunc(versions, (*semver.Version).Compare)
	for _, version := range slices.Backward(versions) {
		if allowed.Check(version) {
			return version.Original(), nil
		}
	}
	if len(versions) == 0 {
		return "", loadFailure(CodeNotFound, place, "the chart has no versions", "check the name, and that the chart was published")
	}
	message := "the chart has no version " + wanted
	if wanted == "" {
		message = "the chart has only prereleases, which must be asked for"
	}
	return "", loadFailure(CodeNotFound, place, message, "the nearest are "+strings.Join(nearestVersions(versions, wanted), ", "))
}

// nearestVersions returns those of the sorted versions that surround the first one in wanted, or else the newest.
func nearestVersions(versions []*semver.Version, wanted string) []string {
	const count = 4
	at := len(versions)
	first, _, _ := strings.Cut(strings.TrimLeft(wanted, "^~<>= "), " ")
	if target, err := semver.NewVersion(strings.TrimRight(first, ".xX*,")); err == nil {
		at, _ = slices.BinarySearchFunc(versions, target, (*semver.Version).Compare)
	}
	start := max(min(at-count/2, len(versions)-count), 0)
	var nearest []string
	for _, version := range versions[start:min(start+count, len(versions))] {
		nearest = append(nearest, version.Original())
	}
	return nearest
}
