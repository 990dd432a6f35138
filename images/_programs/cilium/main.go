// Cilium runs the Cilium program that it is called as. The three share most of their code, so one
// binary is less than half the size of separate ones.
package main

import (
	"os"
	"path/filepath"

	debugger "github.com/cilium/cilium/cilium-dbg/cmd"
	agent "github.com/cilium/cilium/daemon/cmd"
	operator "github.com/cilium/cilium/operator/cmd"
	"github.com/cilium/cilium/pkg/hive"
)

func main() {
	switch filepath.Base(os.Args[0]) {
	case "cilium-agent":
		agent.Execute(agent.NewAgentCmd(func() *hive.Hive { return hive.New(agent.Agent) }))
	case "cilium-operator-generic":
		// The debugger's initializer runs first, as it spares only the agent. It sets up logging, which the operator does anew.
		operator.Execute(operator.NewOperatorCmd(hive.New(operator.Operator())))
	default: // It is called cilium too.
		debugger.Execute()
	}
}
