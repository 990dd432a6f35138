# Serves a page that fits in one packet, and one that fills dozens even at an MTU of 9000.
set -e
echo imgctl-check >small
head -c 262144 /dev/zero | tr '\0' '\n' >large
cat small >>large
exec httpd -f -p "$OPEN_PORT"
