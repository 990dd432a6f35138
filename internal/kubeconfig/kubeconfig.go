// Package kubeconfig holds the fields of a kubeconfig that imgctl writes. client-go's own types
// would multiply firstbootd's size.
package kubeconfig

// File is a kubeconfig.
type File struct {
	APIVersion     string  `json:"apiVersion"`
	Kind           string  `json:"kind"`
	CurrentContext string  `json:"current-context,omitempty"`
	Clusters       []Entry `json:"clusters"`
	Users          []Entry `json:"users,omitempty"`
	Contexts       []Entry `json:"contexts,omitempty"`
}

// Entry holds a name and one of the other three.
type Entry struct {
	Name    string  `json:"name"`
	Cluster Cluster `json:"cluster,omitzero"`
	User    User    `json:"user,omitzero"`
	Context Context `json:"context,omitzero"`
}

// Cluster says where the API is and how to trust it.
type Cluster struct {
	Server     string `json:"server"`
	ServerName string `json:"tls-server-name,omitempty"`
	CA         []byte `json:"certificate-authority-data"`
}

// User is a certificate and its key, as PEM.
type User struct {
	Certificate []byte `json:"client-certificate-data"`
	Key         []byte `json:"client-key-data"`
}

// Context names a cluster and a user.
type Context struct {
	Cluster string `json:"cluster"`
	User    string `json:"user"`
}

// New returns a file with one cluster and no user.
func New(name string, cluster Cluster) File {
	return File{APIVersion: "v1", Kind: "Config", Clusters: []Entry{{Name: name, Cluster: cluster}}}
}

// As returns the file with one user, and a current context that is named after the cluster.
func (f File) As(name string, user User) File {
	f.CurrentContext = f.Clusters[0].Name
	f.Users = []Entry{{Name: name, User: user}}
	f.Contexts = []Entry{{Name: f.CurrentContext, Context: Context{Cluster: f.CurrentContext, User: name}}}
	return f
}
