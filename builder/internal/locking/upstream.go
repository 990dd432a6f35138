package locking

import (
	"context"
	"maps"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/imgctl/imgctl/builder/internal/recipe"
	"github.com/imgctl/imgctl/internal/invalid"
	"github.com/imgctl/imgctl/internal/progress"
	"github.com/imgctl/imgctl/profiles"
)

// CheckUpstream returns an error unless the lock pins every release, image and download of the profile. Unlike
// what Check asks for, only a build needs those.
func CheckUpstream(book *recipe.Book, profile *profiles.Profile, lock *profiles.Lock) error {
	var missing []string
	for _, name := range slices.Sorted(maps.Keys(book.Releases)) {
		if release, ok := Release(book, lock, name); !ok {
			missing = append(missing, name+" "+release.Version)
		}
	}
	// A release's own URLs would only repeat that it is missing.
	if len(missing) == 0 {
		missing = WantedDownloads(book, profile, lock).unpinned(lock)
	}
	for _, image := range profile.Images {
		if lock.Images[image] == "" {
			missing = append(missing, image)
		}
	}
	switch {
	case len(missing) == 0:
		return nil
	case profile.Path == "":
		return invalid.Errorf("the shipped profile %[1]s does not pin %[2]s, and its lock is part of imgctl. Make a profile of your own, "+
			"and pin that in the profile.lock beside it:\n  imgctl init NAME --profile %[1]s\n  imgctl lock", profile.Name, strings.Join(missing, ", "))
	}
	return invalid.Errorf("the lock of profile %s does not pin %s yet: run `imgctl lock --profile %s`, which writes %s",
		profile.Name, strings.Join(missing, ", "), shellescape.Quote(profile.Path), profile.LockPath())
}

func (l Locker) lockUpstream(ctx context.Context, profile *profiles.Profile, lock, old *profiles.Lock) error {
	if err := l.lockReleases(ctx, lock, old); err != nil {
		return err
	}
	if err := l.lockDownloads(ctx, WantedDownloads(l.Book, profile, lock), lock, old); err != nil {
		return err
	}
	lock.Images = map[string]string{}
	images := slices.Clone(profile.Images)
	for _, pin := range lock.Releases {
		images = append(images, pin.Images...)
	}
	for _, image := range slices.Compact(slices.Sorted(slices.Values(images))) {
		if lock.Images[image] = old.Images[image]; lock.Images[image] != "" {
			continue
		}
		err := l.Report.Run("Pin "+image, func(*progress.Step) (err error) {
			lock.Images[image], err = l.Upstream.PinImage(ctx, image)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
