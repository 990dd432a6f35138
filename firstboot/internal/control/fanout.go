package control

import "golang.org/x/sync/errgroup"

// maxCalls bounds the calls to other machines that one task has open.
const maxCalls = 64

// fanOut returns the result of call for each item, in order.
func fanOut[Item, Result any](items []Item, call func(Item) Result) []Result {
	results := make([]Result, len(items))
	var group errgroup.Group
	group.SetLimit(maxCalls)
	for i, item := range items {
		group.Go(func() error {
			results[i] = call(item)
			return nil
		})
	}
	_ = group.Wait() // No call fails.
	return results
}
