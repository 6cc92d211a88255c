#!/usr/bin/env bash
# What s3-server, gcs-server and azure-server share. Each sources it, and so gets a scratch directory in $dir.
set -euo pipefail

fail() {
	echo "${0##*/}: $*" >&2
	exit 1
}

(($#)) || fail "usage: $0 COMMAND [ARGUMENT...]"

dir=$(mktemp -d)
server='' leftovers=()
stop() {
	# Its data is thrown away, so there is no need to wait for a clean stop.
	if [[ $server ]]; then
		kill -KILL "$server" 2>/dev/null || true
		wait "$server" 2>/dev/null || true
	fi
	rm -rf "$dir" "${leftovers[@]}"
}
trap stop EXIT

# free_port OFFSET... prints a port from which those at each offset are free.
free_port() {
	local port offset
	while port=$((12000 + RANDOM % 2000 * 4)); do
		for offset; do
			if grep -qs ":$(printf %04X $((port + offset))) " /proc/net/tcp /proc/net/tcp6; then
				continue 2
			fi
		done
		echo "$port"
		return
	done
}

# start COMMAND... runs the server until the script ends.
start() {
	env -C "$dir" "$@" >"$dir/log" 2>&1 </dev/null &
	server=$!
}

# await COMMAND... repeats a command until it succeeds.
await() {
	local deadline=$((SECONDS + 120))
	until "$@"; do
		if ! kill -0 "$server" 2>/dev/null || ((SECONDS > deadline)); then
			tail -n 20 "$dir/log" >&2
			fail "the server did not start"
		fi
		sleep 0.2
	done
}

# request METHOD URL [OPTION...] fails unless the server agrees.
request() {
	curl --silent --fail --max-time 10 --noproxy '*' --output /dev/null --request "$@"
}
