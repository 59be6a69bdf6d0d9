#!/bin/sh
# "make demo" runs this from the top of the repository, against a throwaway cluster.
set -eu
: "${KAPP_TEST_CLUSTER:?run this through make demo, which gives it a cluster of its own}"

say() { printf '\n# %s\n' "$*"; }
run() {
	printf '$'
	for word; do
		case $word in
		*' '*) printf " '%s'" "$word" ;;
		*) printf ' %s' "$word" ;;
		esac
	done
	echo
	"$@"
}

say "Deploy a shop: its database, then a migration, then the web servers."
run kubectl kapp deploy -a shop -f manifests/examples/shop --yes

say "Deploying it again changes nothing."
run kubectl kapp deploy -a shop -f manifests/examples/shop --yes

say "The app is everything that was deployed, and what that gave rise to."
run kubectl kapp inspect -a shop --tree

# Pods are only simulated here, so a local process listens on the Service's address,
# which is on loopback. Only Linux answers on all such addresses without being set up.
if [ "$(uname)" = Linux ]; then
	say "Install the webhook, which holds every writer to the app's rules."
	run kubectl apply -k manifests/webhook
	address=$(kubectl get service -n kapp-system kapp-webhook -o 'jsonpath={.spec.clusterIP}:{.spec.ports[0].port}')
	log="$KAPP_TEST_CLUSTER/kapp-webhook.log"
	kapp-webhook --kubeconfig "$KUBECONFIG" --listen "$address" 2>"$log" &
	webhook=$!
	trap 'kill "$webhook"; wait "$webhook"' EXIT

	typo='kapp.k14s.io/change-rule=upsert after upserting shop.example.com/databse'
	tries=600
	until kubectl annotate service web "$typo" --dry-run=server 2>&1 | grep -q 'is not declared'; do
		tries=$((tries - 1))
		if [ "$tries" = 0 ] || ! kill -0 "$webhook"; then
			cat "$log" >&2
			exit 1
		fi
		sleep 0.2
	done

	say "It refuses a misspelt rule, even from plain kubectl."
	if run kubectl annotate service web "$typo"; then
		echo "The webhook should have refused that." >&2
		exit 1
	fi
fi

say "Delete the shop: the web servers go before the database."
run kubectl kapp delete -a shop --yes
