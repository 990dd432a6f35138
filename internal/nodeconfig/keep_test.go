package nodeconfig

import (
	"maps"
	"slices"
	"testing"
)

func TestUnchangeableSparesKubeProxysMode(t *testing.T) {
	var old, now Config
	now.KubeProxy.Mode, now.CNI.Provider, now.Network.DNSDomain, now.Pool = ModeNFTables, ProviderFlannel, "b", "gpu"
	if got := now.Unchangeable(old); !slices.Equal(got, []string{"cni.provider", "network.dnsDomain"}) {
		t.Errorf("got %q", got)
	}
}

func TestOverKeepsWhatOnlyAFirstBootSets(t *testing.T) {
	old := Settings{Config: Config{NodeName: NameFromMAC}}
	next, kept := Settings{Config: Config{NodeName: NameFromFQDN, Pool: "gpu", Interfaces: []Interface{}}}.Over(old)
	if next.Config.NodeName != NameFromMAC || next.Config.Pool != "gpu" || !slices.Equal(kept, []string{"nodeName"}) {
		t.Errorf("got %+v, and kept %q", next.Config, kept)
	}
}

func TestOverLetsTheStatePartitionOnlyGrow(t *testing.T) {
	for _, tc := range []struct{ was, asked, want int64 }{{2, 3, 3}, {2, 0, 0}, {2, 1, 2}, {0, 1, 0}} {
		next, kept := Settings{Config: Config{State: State{Size: tc.asked}}}.Over(Settings{Config: Config{State: State{Size: tc.was}}})
		if next.Config.State.Size != tc.want || (len(kept) > 0) != (tc.asked != tc.want) {
			t.Errorf("%+v: got %d, and kept %q", tc, next.Config.State.Size, kept)
		}
	}
}

func TestOverOfButane(t *testing.T) {
	type digests = map[string]string
	const remote, hard, passwd = InstalledPrefix + "file /a", InstalledPrefix + "hard link /a", InstalledPrefix + "passwd"
	for name, tc := range map[string]struct {
		old, asked, want digests
		kept             []string
	}{
		"files":               {digests{"/a": "1", "/b": "1"}, digests{"/b": "2", "/c": "1"}, digests{"/b": "2", "/c": "1"}, nil},
		"the same users":      {digests{passwd: "1"}, digests{passwd: "1"}, digests{passwd: "1"}, nil},
		"new users":           {nil, digests{passwd: "1"}, nil, []string{"Butane's passwd"}},
		"no more users":       {digests{passwd: "1"}, nil, digests{passwd: "1"}, []string{"Butane's passwd"}},
		"inline to remote":    {digests{"/a": "1"}, digests{remote: "2"}, digests{"/a": "1"}, []string{"Butane's file /a"}},
		"inline to hard link": {digests{"/a": "1"}, digests{hard: "2"}, digests{"/a": "1"}, []string{"Butane's hard link /a"}},
		"back to remote":      {digests{"/a": "1", remote: "2"}, digests{remote: "2"}, digests{"/a": "1", remote: "2"}, []string{"Butane's file /a"}},
	} {
		old := Settings{Secrets: Secrets{Extras: tc.old}}
		next, kept := Settings{Secrets: Secrets{Extras: tc.asked}}.Over(old)
		if !maps.Equal(next.Secrets.Extras, tc.want) || !slices.Equal(kept, tc.kept) {
			t.Errorf("%s: got %v, and kept %q", name, next.Secrets.Extras, kept)
		}
		// The node does the same with what the operator sends.
		if again, _ := next.Over(old); !maps.Equal(again.Secrets.Extras, tc.want) {
			t.Errorf("%s: on the node, got %v", name, again.Secrets.Extras)
		}
	}
}
