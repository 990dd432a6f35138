# Serves one page on two ports. The first server puts itself in the background.
set -e
echo imgctl-check >index.html
httpd -p "$GUARDED_PORT"
exec httpd -f -p "$OPEN_PORT"
