package butane

import (
	"strings"

	"github.com/coreos/ignition/v2/config/v3_5/types"

	"github.com/imgctl/imgctl/internal/yamlfile"
)

func (t *translator) embedSSHKeys(users []user) {
	for i := range users {
		u, entry := &users[i], item("passwd.users", i)
		for j, local := range u.SSHAuthorizedKeysLocal {
			field := item(entry+".ssh_authorized_keys_local", j)
			for _, key := range t.readSSHKeys(field, local) {
				t.origins[item(entry+".ssh_authorized_keys", len(u.SSHAuthorizedKeys))] = origin{field: field, made: local}
				u.SSHAuthorizedKeys = append(u.SSHAuthorizedKeys, key)
			}
		}
	}
}

func (t *translator) readSSHKeys(field, local string) []types.SSHAuthorizedKey {
	text, err := t.local.readText(local)
	if err != nil {
		t.doc.Faultf(field, "%v", err)
		return nil
	}
	if strings.Contains(text, "PRIVATE KEY-----") {
		t.doc.Faultf(field, "%s is a private key; name the public one, which ends in .pub", yamlfile.Quote(local))
		return nil
	}
	var keys []types.SSHAuthorizedKey
	for line := range strings.Lines(text) {
		if key := strings.TrimSpace(line); key != "" && key[0] != '#' {
			keys = append(keys, types.SSHAuthorizedKey(key))
		}
	}
	if keys == nil {
		t.doc.Warnf(field, "%s holds no key; add one, or remove the entry", yamlfile.Quote(local))
	}
	return keys
}
