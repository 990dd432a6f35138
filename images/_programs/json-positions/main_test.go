package json

import "testing"

func TestUnmarshalPlacesKeysAndValues(t *testing.T) {
	const text = " {\"a\" : [1e999 ,\n{}, \"x\\\"]\"],\"é\":null}\n"
	var root Node
	if err := Unmarshal([]byte(text), &root); err != nil {
		t.Fatal(err)
	}
	members := root.Value.(map[string]Node)
	items := members["a"].Value.([]Node)
	for want, node := range map[string]Node{
		text[1 : len(text)-1]: root, "1e999": items[0], "{}": items[1], `"x\"]"`: items[2], "null": members["é"],
		`"é"`: {Start: members["é"].KeyStart, End: members["é"].KeyEnd},
	} {
		if got := text[node.Start : node.End+1]; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestUnmarshalRefusesWhatIsNotOneValue(t *testing.T) {
	for _, text := range []string{"", "{", `{"a"}`, "{} {}"} {
		if Unmarshal([]byte(text), new(Node)) == nil {
			t.Errorf("%q was read", text)
		}
	}
}
