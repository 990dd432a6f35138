package programs

import (
	"strconv"

	"k8s.io/apimachinery/pkg/api/resource"
)

// ForgotMilli is what to say of an amount for which BareCPUs is high.
const ForgotMilli = "counts whole CPUs; for thousandths of one, write an amount such as 250m"

// ManyCPUs is where a number of CPUs is more likely to lack its m than to be meant.
const ManyCPUs = 20

// BareCPUs returns an amount that is written without a unit, and otherwise 0.
func BareCPUs(text string) int {
	count, _ := strconv.Atoi(text)
	return count
}

// LeastMemory returns a limit under which a static pod's program is sure to be killed as it starts.
func LeastMemory(program string) resource.Quantity {
	if program == APIServer {
		return resource.MustParse("64Mi")
	}
	return resource.MustParse("12Mi")
}
