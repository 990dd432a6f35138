package backup

import (
	"bytes"
	"io"
	"reflect"
	"strings"
	"testing"
	"time"
)

const pages = "the pages of a database"

var sample = Description{
	APIVersion: apiVersion, Kind: kind, Cluster: "lab", Taken: time.Unix(2e9, 5).UTC(), Oldest: 2,
	Fixed: map[string]string{"a": "b"}, Keys: map[string][]byte{"/ca.key": []byte("key")},
}

func archiveOf(t *testing.T) string {
	t.Helper()
	var archive bytes.Buffer
	if err := Write(&archive, sample, strings.NewReader(pages), int64(len(pages))); err != nil {
		t.Fatal(err)
	}
	return archive.String()
}

func readAll(archive string) (Description, string, error) {
	d, snapshot, err := Read(strings.NewReader(archive))
	if err != nil {
		return d, "", err
	}
	data, err := io.ReadAll(snapshot)
	return d, string(data), err
}

func TestRoundTrip(t *testing.T) {
	if d, snapshot, err := readAll(archiveOf(t)); err != nil || snapshot != pages || !reflect.DeepEqual(d, sample) {
		t.Errorf("got %+v, %q, %v", d, snapshot, err)
	}
}

func TestDamage(t *testing.T) {
	whole := archiveOf(t)
	for _, tc := range []struct{ archive, want string }{
		{"", "read " + descriptionName},
		{whole[strings.Index(whole, snapshotName):], "it lacks " + descriptionName},
		{whole[:strings.Index(whole, snapshotName)], "read " + snapshotName},
		{whole[:strings.Index(whole, pages)+3], "unexpected EOF"},
		{strings.Replace(whole, `"keys":{`, `"keys":[`, 1), "is damaged"},
		{strings.Replace(whole, `"Backup"`, `"Pickup"`, 1), "is damaged"},
		{strings.Replace(whole, apiVersion, "imgctl/v9", 1), "not of version"},
	} {
		if _, _, err := readAll(tc.archive); err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("got %v, want %q", err, tc.want)
		}
	}
}

func TestWriteRefusesASnapshotOfAnotherSize(t *testing.T) {
	for _, size := range []int{len(pages) - 1, len(pages) + 1} {
		if Write(io.Discard, sample, strings.NewReader(pages), int64(size)) == nil {
			t.Errorf("%d bytes passed for %d", len(pages), size)
		}
	}
}
