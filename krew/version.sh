#!/bin/sh
# Prints the version of the checkout as the go command would give it, without the "v":
# the commit's tag, or else a pseudo-version. Prints nothing outside a Git checkout.
set -eu

# A copy of the source inside some other repository must not take that one's version.
[ -e .git ] || exit 0
git rev-parse -q --verify HEAD >/dev/null || exit 0
stamp=$(TZ=UTC git log -1 --no-show-signature --abbrev=12 --date=format-local:%Y%m%d%H%M%S --format=%cd-%h)

# highest prints the highest semantic version among the tags that its arguments select.
highest() {
	git -c versionsort.suffix=- tag --sort=-version:refname "$@" |
		sed -nE 's/^v([0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.-]+)?)$/\1/p' | head -n 1
}

version=$(highest --points-at HEAD)
if [ -z "$version" ]; then
	base=$(highest --merged HEAD)
	case $base in
	'') version=0.0.0-$stamp ;;
	*-*) version=$base.0.$stamp ;;
	*) version=${base%.*}.$((${base##*.} + 1))-0.$stamp ;;
	esac
fi
[ -z "$(git status --porcelain)" ] || version=$version+dirty
echo "$version"
