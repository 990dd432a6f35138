package builder

import "github.com/imgctl/imgctl/builder/internal/signing"

// KeysRequest says which Secure Boot keys to make.
type KeysRequest = signing.Request

// MakeKeys writes a folder for Request.Keys.
func MakeKeys(request KeysRequest) error { return signing.Generate(request) }
