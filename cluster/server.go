package cluster

import (
	"errors"
	"net/url"
	"strconv"
	"strings"

	"github.com/imgctl/imgctl/internal/nodeconfig"
)

// server is a proxy or a mirror. Its URL holds no login.
type server struct {
	url, host string
	login     login
}

// parseServer quotes no part of text: where a URL is malformed, any of it may be the password.
func parseServer(field, text string) (server, *url.URL, error) {
	const encode = "percent-encode the characters / ? # % and space in a login, or use credentialsFile"
	parsed, err := url.Parse(text)
	switch lower := strings.ToLower(text); {
	case !strings.HasPrefix(lower, "http://") && !strings.HasPrefix(lower, "https://"):
		return server{}, nil, errors.New("must start with http:// or https://")
	case strings.Contains(text, "@") && (err != nil || strings.ContainsAny(text, "?#") || strings.Contains(parsed.Path, "@")):
		return server{}, nil, errors.New("is not a valid URL; " + encode)
	case err != nil || strings.ContainsAny(text, "?#") || !isHostPort(strings.ToLower(parsed.Host)):
		return server{}, nil, errors.New("is not a valid URL; write SCHEME://HOST:PORT, with a port from 1 to 65535 and no ? or #")
	}
	s := server{host: strings.ToLower(parsed.Host)}
	if user := parsed.User; user != nil {
		password, _ := user.Password()
		s.login = login{field: field, inline: nodeconfig.Login{User: user.Username(), Password: password}}
		if err := checkLogin(s.login.inline); err != nil {
			return server{}, nil, err
		}
	}
	parsed = &url.URL{Scheme: parsed.Scheme, Host: s.host, Path: strings.TrimRight(parsed.Path, "/")}
	s.url = parsed.String()
	return s, parsed, nil
}

// isHostPort takes a host with or without a port, as a URL has it.
func isHostPort(text string) bool {
	parsed, err := url.Parse("//" + text)
	if err != nil || parsed.Host != text || strings.HasSuffix(text, ":") {
		return false
	}
	name := parsed.Hostname()
	if port, err := strconv.ParseUint(parsed.Port(), 10, 16); parsed.Port() != "" && (err != nil || port == 0) {
		return false
	}
	// Sites have hosts with underscores, and resolvers take them.
	return strings.Contains(name, ":") == strings.HasPrefix(text, "[") && nodeconfig.IsHost(host(strings.ReplaceAll(name, "_", "x")))
}
