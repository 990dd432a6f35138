// Package kubeobjects reads files of Kubernetes objects, and puts them in an order that installs.
package kubeobjects

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	streams "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"
)

// Object is one object, and what names it.
type Object struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   struct {
		Name      string `json:"name"`
		Namespace string `json:"namespace"`
	} `json:"metadata"`
	JSON []byte `json:"-"`
}

func (o Object) String() string {
	return o.Kind + " " + strings.TrimPrefix(o.Metadata.Namespace+"/"+o.Metadata.Name, "/")
}

var (
	lineNumber = regexp.MustCompile(`line \d+`)
	apiVersion = regexp.MustCompile(`^([a-z0-9][-.a-z0-9]*/)?[a-z][a-z0-9]*$`)
)

// Parse reads YAML documents or JSON, and unpacks Lists. Its errors quote nothing: a file may hold Secrets.
func Parse(data []byte) (objects []Object, err error) {
	documents := streams.NewYAMLReader(bufio.NewReader(bytes.NewReader(data)))
	for number := 1; ; number++ {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return objects, nil
		}
		if err != nil {
			return nil, fmt.Errorf("document %d ends in a --- that has more on its line; give that a line of its own", number)
		}
		text, err := yaml.YAMLToJSONStrict(document)
		if err != nil {
			where := strings.TrimSuffix(", at its "+lineNumber.FindString(err.Error()), ", at its ")
			return nil, fmt.Errorf("document %d is not YAML, or repeats a key%s; check it, and render any template first", number, where)
		}
		if objects, err = appendObjects(objects, text); err != nil {
			return nil, fmt.Errorf("document %d %w", number, err)
		}
	}
}

func appendObjects(objects []Object, text []byte) ([]Object, error) {
	if string(text) == "null" {
		return objects, nil
	}
	object := Object{JSON: text}
	var list struct{ Items []json.RawMessage }
	switch err := json.Unmarshal(text, &object); {
	case err != nil || !apiVersion.MatchString(object.APIVersion) || object.Kind == "":
		return nil, errors.New("is not a Kubernetes object; give it an apiVersion, a kind and a metadata.name, each as text")
	case strings.HasSuffix(object.Kind, "List") && object.Metadata.Name == "" && json.Unmarshal(text, &list) == nil:
		for _, item := range list.Items {
			if objects, err = appendObjects(objects, item); err != nil {
				return nil, fmt.Errorf("has an item that %w", err)
			}
		}
		return objects, nil
	case strings.HasPrefix(object.APIVersion, "kustomize.config.k8s.io/"):
		return nil, errors.New("is a kustomization; name a file with the output of `kubectl kustomize` instead")
	case object.Metadata.Name == "":
		return nil, errors.New("has no metadata.name; give it one, since generateName would make another object at each attempt")
	}
	return append(objects, object), nil
}

// groundwork lists the kinds that others need, in order.
var groundwork = []string{
	"Namespace", "CustomResourceDefinition", "PriorityClass", "ServiceAccount", "ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding",
	"Secret", "ConfigMap",
}

// Sort puts those kinds first, and keeps the order of the rest.
func Sort(objects []Object) {
	rank := func(o Object) int {
		if i := slices.Index(groundwork, o.Kind); i >= 0 {
			return i
		}
		return len(groundwork)
	}
	slices.SortStableFunc(objects, func(a, b Object) int { return rank(a) - rank(b) })
}
