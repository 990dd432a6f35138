package safetar

import (
	"archive/tar"
	"testing"
)

func TestEntriesThatLeaveTheRootAreRefused(t *testing.T) {
	for _, c := range []struct {
		kind                   byte
		name, target           string
		inFolder, inFilesystem bool
	}{
		{tar.TypeDir, "./", "", true, true},
		{tar.TypeReg, "a/../b", "", true, true},
		{tar.TypeReg, "..a", "", true, true},
		{tar.TypeReg, "/etc/a", "", false, true},
		{tar.TypeReg, "../a", "", false, false},
		{tar.TypeReg, "/../a", "", false, false},
		{tar.TypeDir, "a/../../", "", false, false},
		{tar.TypeLink, "a/b", "c", true, true},
		{tar.TypeLink, "a/b", "../c", false, false},
		{tar.TypeSymlink, "a/b", "../c", true, true},
		{tar.TypeSymlink, "a/b", "../../c", false, true},
		{tar.TypeSymlink, "a/b", "/etc", false, true},
	} {
		header := &tar.Header{Typeflag: c.kind, Name: c.name, Linkname: c.target}
		if folder, filesystem := Check(header, Folder), Check(header, Filesystem); (folder == nil) != c.inFolder || (filesystem == nil) != c.inFilesystem {
			t.Errorf("%s to %q: in a folder %v, in a filesystem %v", c.name, c.target, folder, filesystem)
		}
	}
}
