//go:build e2e

package test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/imgctl/imgctl/internal/imagemeta"
)

// goInstall publishes the working tree in a git repository, which stands in for the module's URL. All
// other modules come from Go's cache.
const goInstall = `
mkdir repo
git -C "$checkout" ls-files -z --cached --others --exclude-standard | tar -C "$checkout" --null --ignore-failed-read -T - -c | tar -C repo -x
git -C repo init -q && git -C repo add . && git -C repo -c user.name=test -c user.email=test@example.com commit -qm all && git -C repo tag "$release"
export GIT_ALLOW_PROTOCOL=file GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0="url.file://$PWD/repo.insteadOf" GIT_CONFIG_VALUE_0="https://$module"
GOPROXY="file://$(go env GOMODCACHE)/cache/download" GONOPROXY="$module" GOSUMDB=off GOMODCACHE="$PWD/modules" GOBIN="$PWD/bin" \
	go install -modcacherw "$module/cmd/imgctl@$release"
rm -rf repo modules`

func TestInstalledImgctlBuildsTheSameImage(t *testing.T) {
	checkout, err := filepath.Abs("..")
	must(t, err)
	dist := t.TempDir()
	sh := func(t *testing.T, dir, script string) string {
		cmd := exec.CommandContext(t.Context(), "bash", "-euo", "pipefail", "-c", script)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "checkout="+checkout, "dist="+dist, "module="+imagemeta.ModulePath, "release="+imagemeta.Release)
		text, err := output(t, cmd)
		must(t, err)
		return text
	}
	sh(t, checkout, `packaging/dist "$dist" linux/amd64 && cd "$dist" && sha256sum --check SHA256SUMS`)
	imgctl(t, "build", "--profile", profileName, "-o", workDir+"-dist")
	want, err := os.ReadFile(filepath.Join(workDir+"-dist", imagemeta.ChecksumsName))
	must(t, err)

	for way, install := range map[string]string{
		"tarball":    `tar --strip-components=1 -xf "$dist"/*.tar.gz`,
		"deb":        `dpkg-deb --info "$dist"/*.deb && dpkg-deb --extract "$dist"/*.deb . && mv usr/* .`,
		"go install": goInstall,
	} {
		t.Run(way, func(t *testing.T) {
			dir := t.TempDir()
			sh(t, dir, install)
			sh(t, dir, "bin/imgctl build --profile "+profileName)
			if got := sh(t, dir, "cat out/"+imagemeta.ChecksumsName); got != string(want) {
				t.Errorf("the checkout's sums are\n%s", want)
			}
			if !strings.HasPrefix(way, "go") {
				wantText(t, sh(t, dir, "zcat share/man/man1/imgctl-etcd-restore.1.gz"), ".SH EXAMPLE", "--without")
				wantText(t, sh(t, dir, "source share/bash-completion/completions/imgctl && complete -p imgctl"), "-F __start_imgctl")
			}
		})
	}
}
