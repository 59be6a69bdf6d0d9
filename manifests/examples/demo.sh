#!/bin/sh
# "make demo" runs this from the top of the repository, against a throwaway cluster.
set -eu
: "${KAPP_TEST_CLUSTER:?run this through make demo, which gives it a cluster of its own}"

say() { printf '\n# %s\n' "$*"; }
run() {
	printf '$ %s\n' "$*"
	"$@"
}

say "Deploy a shop: its database, then a migration, then the web servers."
run kubectl kapp deploy -a shop -f manifests/examples/shop --yes

say "Deploying it again changes nothing."
run kubectl kapp deploy -a shop -f manifests/examples/shop --yes

say "The app is everything that was deployed, and what that gave rise to."
run kubectl kapp inspect -a shop --tree

say "Delete it: the web servers go before the database."
run kubectl kapp delete -a shop --yes
