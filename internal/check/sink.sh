# Fetches both pages from each of SOURCES. Logs one line a round, until all is well: "source=ok",
# "source=small" if only that page came, or "source=none", with tabs between them.

arrives() {
	[ "$(timeout 10 wget -q -Y off -O - "http://$1/$2" | tail -n 1)" = imgctl-check ]
}

# A source may have brackets.
set -f
while :; do
	line= failed=
	for source in $SOURCES; do
		if ! arrives "$source" small; then
			verdict=none failed=1
		elif ! arrives "$source" large; then
			verdict=small failed=1
		else
			verdict=ok
		fi
		line="$line$source=$verdict\t"
	done
	printf '%b\n' "$line"
	[ "$failed" ] || exec sleep 86400
	sleep 1
done 2>/dev/null
