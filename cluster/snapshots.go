package cluster

import (
	"time"

	"github.com/imgctl/imgctl/internal/nodeconfig"
)

type snapshots struct {
	Every string `yaml:"every" doc:"A duration of 1m or more, or never. Default: 6h."`
	Keep  *int   `yaml:"keep" doc:"How many each control plane keeps: 1 or more. Default: 8."`
}

// snapshots stores a default as zero, so that restating it changes no revision.
func (l loader) snapshots(written snapshots) (out nodeconfig.Snapshots) {
	const field = "components.etcd.snapshots"
	defaults := out.OrDefault()
	if keep := valueOr(written.Keep, defaults.Keep); keep < 1 {
		l.doc.Faultf(field+".keep", "must be 1 or more; to take no snapshots, write `every: never`")
	} else if keep != defaults.Keep {
		out.Keep = keep
	}
	switch every, err := time.ParseDuration(written.Every); {
	case written.Every == "":
	case written.Every == "never":
		out.Off = true
	case err != nil:
		l.doc.Faultf(field+".every", "must be a duration in h, m and s, such as 30m or 24h, or never")
	case every < time.Minute:
		l.doc.Faultf(field+".every", "would keep etcd busy with snapshots; give it 1m or more, or write never")
	case every != defaults.Every:
		out.Every = every
	}
	return out
}
