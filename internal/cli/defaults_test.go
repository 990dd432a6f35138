package cli

import (
	"os"
	"testing"
)

func TestAnUnsetVariableTurnsNoSafeguardOff(t *testing.T) {
	s, _ := newUpgradeSite(t)
	s.run(exitInvalid, "upgrade a.update --health-command=", "--health-command is empty")
	s.run(exitInvalid, "build --keys=", "--keys is empty")
	s.expectOrders()
}

func TestRunAndServeSpareASignedImage(t *testing.T) {
	s, _ := newUpgradeSite(t)
	s.must(os.WriteFile("manifest.json", []byte(`{"image": {"signer": "lab db"}}`), 0o644))
	s.run(exitInvalid, "run --profile flannel -o .", "holds a signed image")
	s.run(exitInvalid, "serve --interface lo -o .", "holds a signed image", "--images")
}
