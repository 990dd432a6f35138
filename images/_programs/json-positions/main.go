// Package json tells where the values of a JSON text lie. Ignition asks that of a fork of
// encoding/json, to put line numbers in its messages, and this package takes the fork's place.
package json

import (
	"bytes"
	"encoding/json"
)

// Node is a value. Its offsets count from 0, and each End is that of the last byte.
type Node struct {
	Start, End int
	// KeyStart and KeyEnd place the key of an object's member.
	KeyStart, KeyEnd int
	// Value is a map[string]Node, a []Node, or a json.Token.
	Value any
}

// Unmarshal reads one JSON value.
func Unmarshal(text []byte, into *Node) error {
	// This also bounds how deep values nest.
	err := json.Unmarshal(text, new(json.RawMessage))
	if err == nil {
		s := scanner{text, json.NewDecoder(bytes.NewReader(text))}
		s.decoder.UseNumber()
		*into, err = s.value()
	}
	return err
}

type scanner struct {
	text    []byte
	decoder *json.Decoder
}

func (s scanner) token() (Node, error) {
	rest := bytes.TrimLeft(s.text[s.decoder.InputOffset():], " \t\r\n,:")
	token, err := s.decoder.Token()
	return Node{Start: len(s.text) - len(rest), End: int(s.decoder.InputOffset()) - 1, Value: token}, err
}

func (s scanner) value() (Node, error) {
	node, err := s.token()
	switch node.Value {
	case json.Delim('{'):
		node.Value, err = s.members()
	case json.Delim('['):
		node.Value, err = s.items()
	default:
		return node, err
	}
	if err != nil {
		return node, err
	}
	closing, err := s.token()
	node.End = closing.End
	return node, err
}

func (s scanner) members() (map[string]Node, error) {
	members := map[string]Node{}
	for s.decoder.More() {
		key, err := s.token()
		if err != nil {
			return nil, err
		}
		member, err := s.value()
		if err != nil {
			return nil, err
		}
		member.KeyStart, member.KeyEnd = key.Start, key.End
		members[key.Value.(string)] = member
	}
	return members, nil
}

func (s scanner) items() (items []Node, err error) {
	for err == nil && s.decoder.More() {
		var item Node
		item, err = s.value()
		items = append(items, item)
	}
	return items, err
}
