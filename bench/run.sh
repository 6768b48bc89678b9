#!/bin/sh
# The parts of make bench, which docs/performance.md describes. Each has a Warren of its
# own on loopback, with default settings but for its ports. It needs Linux, for /proc.
#
#   bench/run.sh 'PART...' [BROKER...]
set -eu

parts=$1
shift
warren=bin/warren
base=${BENCH_PORT:-25700}
case $base in *[!0-9]*) echo "BENCH_PORT is not a number: $base" >&2 && exit 2 ;; esac
# Not in /tmp, which may be memory, where a sync costs nothing.
work=$(mktemp -d bin/bench.XXXXXX)
pid=

stop() {
	[ -z "$pid" ] || { kill "-${1:-TERM}" "$pid" && wait "$pid"; } 2>/dev/null || true
	pid=
}
trap 'stop; rm -rf "$work"' EXIT
trap 'exit 130' INT TERM HUP PIPE

# ports PREFIX SUFFIX FIRST gives each listener a port, as flags or as a broker's options.
ports() {
	port=$3
	for listener in amqp mqtt stomp http web-mqtt web-stomp; do
		printf '%s%s%s=%s' "$1" "$listener" "$2" "$port"
		port=$((port + 1))
	done
}
plain="127.0.0.1?vhost=/$(ports '&' '' "$base")"

resume() {
	: >"$work/log"
	# In a session of its own it outlasts a Ctrl-C, for warren bench to clean up.
	# shellcheck disable=SC2046 # the flags are to be split
	setsid $warren serve --data-dir "$work/data" --metrics-listen off $(ports ' --' -listen "$base") "$@" 2>"$work/log" &
	pid=$!
	until grep -q msg=ready "$work/log"; do
		kill -0 "$pid" 2>/dev/null || { cat "$work/log" >&2; exit 1; }
		sleep 0.05
	done
}

start() {
	stop
	rm -rf "$work/data"
	resume "$@"
}

started() { echo "$1: ready in $(sed -n 's/.*msg=ready.* took=//p' "$work/log"), in $(awk '/RssAnon/ { printf "%.1f MiB", $2 / 1024 }' "/proc/$pid/status")"; }

# measure FLAGS... runs warren bench, with Warren first.
measure() { $warren bench --broker "warren=$plain" "$@"; }

# compare SCENARIOS [BROKER...]
compare() {
	scenarios=$1
	shift
	for broker; do
		set -- "$@" --broker "$broker"
		shift
	done
	measure --scenario "$scenarios" --duration 2s --runs 3 "$@"
}

standard() { start && compare standard "$@"; }

wide() { start && compare wide; }

growth() { start && compare growth; }

memory() {
	start
	started 'Empty'
	for scenario in idle-mqtt idle-amqp fill-drain; do
		start
		measure --scenario $scenario
	done
	start
	measure --scenario fill-drain-5m --phase fill
	stop KILL
	resume
	started 'After SIGKILL, with five million waiting'
	measure --scenario fill-drain-5m --phase drain
	sleep 60
	echo "Disk, a minute later: $(du -sm "$work/data" | cut -f1) MiB"
}

# reclaim lasts long enough for several collections of garbage.
reclaim() {
	start
	measure --scenario safe-classic --json >"$work/most"
	most=$(sed -n 's/.*"rate": \([0-9]*\).*/\1/p' "$work/most" | head -n 1)
	echo "At half of $most a second:"
	measure --scenario safe-classic --rate $((most / 2)) --window 20000 --duration 70s
}

# guarded compares a plain guest with one over TLS, and with a user who has topic permissions.
guarded() {
	(cd "$work" && "${GO:-go}" run "$("${GO:-go}" env GOROOT)/src/crypto/tls/generate_cert.go" --host 127.0.0.1 --ecdsa-curve P256 2>/dev/null)
	# shellcheck disable=SC2046 # as above
	start --tls-cert-file "$work/cert.pem" --tls-key-file "$work/key.pem" --metrics-tls-listen off $(ports ' --' -tls-listen $((base + 10)))
	compare plain,plain-safe,amqp-1m,mqtt,stomp,web-mqtt,http-to-amqp,connect "tls=127.0.0.1?tls=$work/cert.pem$(ports '&' '' $((base + 10)))"
	export WARREN_URL="http://127.0.0.1:$((base + 3))"
	echo secret | $warren users add device >&2
	$warren permissions set device --all >&2
	$warren permissions set device --topics-on amq.topic --write '^(bench-|{username}\.)' --read '^(bench-|{username}\.)' >&2
	compare mqtt,mqtt-fanout,mqtt-retained,amqp-topic "topic-permissions=device:secret@$plain"
}

clients() {
	mvn --batch-mode --quiet --file interop/speed/pom.xml dependency:build-classpath -Dmdep.outputFile="$PWD/$work/classpath" >&2
	"${GO:-go}" build -o "$work/speed" ./interop/speed
	start
	PYTHON=bin/venv/bin/python PERFTEST_CLASSPATH=$(cat "$work/classpath") "$work/speed" "warren=$plain" "$@"
}

# profile renews the one by which Go's compiler optimises the binary. It lasts about as long as the loads.
profile() {
	start --metrics-listen $((base + 6)) --metrics-pprof
	curl --fail --silent --show-error --output "$work/profile" "http://127.0.0.1:$((base + 6))/debug/pprof/profile?seconds=80" &
	profiler=$!
	measure --scenario standard,wide --duration 1s
	wait $profiler
	mv "$work/profile" cmd/warren/default.pgo
}

for part in ${parts:-""}; do
	case $part in
	standard | memory | wide | growth | reclaim | guarded | clients | profile) ;;
	*) echo "BENCH has no part '$part': use standard, memory, wide, growth, reclaim, guarded, clients or profile" >&2 && exit 2 ;;
	esac
done
for part in $parts; do
	printf '\n== %s\n' "$part"
	"$part" "$@"
done
