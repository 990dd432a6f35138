# Only root can read the first file, which has the proxy's login.
for imgctl_proxy in /run/imgctl/proxy.env /run/imgctl/proxy-public.env; do
	if [ -r "$imgctl_proxy" ]; then
		. "$imgctl_proxy"
		export HTTP_PROXY HTTPS_PROXY NO_PROXY http_proxy https_proxy no_proxy
		break
	fi
done
unset imgctl_proxy
