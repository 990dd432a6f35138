package manifests

import "strings"

// directive is a line of a Corefile, with the block that follows it.
type directive struct {
	line  string
	block []directive
}

func line(text string, block ...directive) directive { return directive{text, block} }

// corefile has kubeadm's usual plugins and one more upstream. CoreDNS exits if it is left with
// none, as on a node that has no name server, so the last in line is a server in the same pod that
// fails every query at once.
func corefile(domain string) string {
	const lastResort = "1053"
	var out strings.Builder
	writeDirectives(&out, "", []directive{
		line(".:53",
			line("errors"),
			line("health", line("lameduck 5s")),
			line("ready"),
			line("kubernetes "+domain+" in-addr.arpa ip6.arpa",
				line("pods insecure"),
				line("fallthrough in-addr.arpa ip6.arpa"),
				line("ttl 30")),
			line("prometheus :9153"),
			line("forward . /etc/resolv.conf 127.0.0.1:"+lastResort,
				line("policy sequential"),
				line("max_concurrent 1000")),
			line("cache 30",
				line("disable success "+domain),
				line("disable denial "+domain)),
			line("loop"),
			line("reload"),
			line("loadbalance")),
		line(".:"+lastResort,
			line("bind 127.0.0.1"),
			line("template ANY ANY", line("rcode SERVFAIL"))),
	})
	return out.String()
}

func writeDirectives(out *strings.Builder, indent string, directives []directive) {
	for _, d := range directives {
		out.WriteString(indent + d.line)
		if len(d.block) > 0 {
			out.WriteString(" {\n")
			writeDirectives(out, indent+"    ", d.block)
			out.WriteString(indent + "}")
		}
		out.WriteString("\n")
	}
}
