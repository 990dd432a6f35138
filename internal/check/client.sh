# Logs one line a round: "probe=ok" or "probe=reason" for each probe, with tabs between them.
# The kubelet rewrites a doubled dollar sign, so there is none here.

# verdict WANT COMMAND... says whether the command prints WANT as a word.
verdict() {
	want=$1
	shift
	said=$(timeout 5 "$@" 2>&1 | tr -s '\t\n' '  ')
	case " $said " in
	*" $want "*) echo ok ;;
	*) echo "${said:-no answer in 5 s}" ;;
	esac
}

fetch() {
	case $1 in
	*:*) host="[$1]" ;;
	*) host=$1 ;;
	esac
	verdict imgctl-check wget -q -Y off -O - "http://$host:$2/"
}

# The first search domain is the namespace's.
domain=$(sed -n 's/^search \([^ ]*\).*/\1/p' /etc/resolv.conf)

while :; do
	printf 'dns=%s\tnode-port=%s\tguarded=%s\topen=%s\n' \
		"$(verdict "$CLUSTER_IP" nslookup "$SERVICE_NAME.$domain")" \
		"$(fetch "$NODE_IP" "$NODE_PORT")" \
		"$(fetch "$CLUSTER_IP" "$GUARDED_PORT")" \
		"$(fetch "$CLUSTER_IP" "$OPEN_PORT")"
	sleep 1
done 2>/dev/null
