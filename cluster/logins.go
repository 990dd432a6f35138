package cluster

import (
	"cmp"
	"errors"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/imgctl/imgctl/internal/invalid"
	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/internal/yamlfile"
)

const redacted = "REDACTED"

// login says where a user name and password are: in a URL, or in a file that is read last of all.
type login struct {
	field  string
	inline nodeconfig.Login
	file   string
}

func (l login) isSet() bool { return l.field != "" }

func (l loader) loginFile(section, ref string) login {
	if ref == "" {
		return login{}
	}
	return login{field: section + ".credentialsFile", file: l.locate(ref)}
}

// read quotes neither the file nor its name, which may be the login itself by mistake.
func (l login) read() (nodeconfig.Login, error) {
	if l.file == "" {
		return l.inline, nil
	}
	text, err := yamlfile.ReadText(l.file)
	if err != nil {
		return nodeconfig.Login{}, errors.New("names no text file that can be read; write user:password in one, and give its path from the cluster file's folder")
	}
	user, password, ok := strings.Cut(strings.Trim(text, "\n"), ":")
	if !ok || strings.Contains(user+password, "\n") {
		return nodeconfig.Login{}, errors.New("the file must hold one line; write user:password in it, as typed")
	}
	found := nodeconfig.Login{User: user, Password: password}
	return found, checkLogin(found)
}

func checkLogin(l nodeconfig.Login) error {
	if text := l.User + l.Password; l.User == "" || strings.Contains(l.User, ":") || !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
		return errors.New("the login needs a user name without a colon, and only printable text; write user:password")
	}
	return nil
}

// RedactedSecrets returns the selected machines' secrets with every login and password, and every
// file from the secrets folder, replaced. It reads neither. A selector that Resolve refuses has none.
func (c *Cluster) RedactedSecrets(s Selector) nodeconfig.Secrets {
	m, _ := c.find(s)
	secrets, _ := c.nodeSecrets(m, secretReader{
		login: func(login) (nodeconfig.Login, error) {
			return nodeconfig.Login{User: redacted, Password: redacted}, nil
		},
		file:     func(carried) ([]byte, error) { return []byte(redacted + "\n"), nil },
		password: func(bgpPassword) (string, error) { return redacted, nil },
	})
	return secrets
}

type secretReader struct {
	login    func(login) (nodeconfig.Login, error)
	file     func(carried) ([]byte, error)
	password func(bgpPassword) (string, error)
}

func (c *Cluster) fromDisk() secretReader {
	return secretReader{login.read, func(file carried) ([]byte, error) { return file.read(file.source) }, c.readBGPPassword}
}

func (c *Cluster) nodeSecrets(m machine, read secretReader) (nodeconfig.Secrets, error) {
	problems := map[string]error{}
	get := func(l login) (found nodeconfig.Login) {
		if l.isSet() {
			found, problems[l.field] = read.login(l)
		}
		return found
	}
	http, https := m.proxies()
	registries, files := map[string]nodeconfig.Login{}, map[string][]byte{}
	for name, logins := range m.registryLogins() {
		registries[name] = get(logins[0])
	}
	for _, path := range sortedKeys(c.files) {
		switch file := c.files[path]; {
		case m.role != nodeconfig.ControlPlane:
		case file.secret:
			var err error
			if files[path], err = read.file(file); err != nil {
				err = errors.New(unreadable(file.source, err))
			} else {
				err = file.check(files[path])
			}
			// A folder's files share a field.
			problems[file.field] = cmp.Or(problems[file.field], err)
		default:
			files[path] = file.data
		}
	}
	passwords := map[string]string{}
	for peer, password := range c.bgpPasswords {
		if m.role == nodeconfig.ControlPlane {
			passwords[peer], problems[password.field] = read.password(password)
		}
	}
	secrets := nodeconfig.Secrets{
		APIVersion: nodeconfig.APIVersion, Kind: nodeconfig.SecretsKind,
		HTTPProxy: get(http.login), HTTPSProxy: get(https.login), Registries: merged(nil, registries), Files: merged(nil, files),
		BGPPasswords: merged(nil, passwords), Extras: c.digester.Digests(m.butane()),
	}
	var all []error
	for _, field := range sortedKeys(problems) {
		if err := problems[field]; err != nil {
			all = append(all, invalid.Errorf("%s: %s: %w", c.Path, field, err))
		}
	}
	return secrets, errors.Join(all...)
}
