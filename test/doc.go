// Package test holds the end-to-end tests, which build the real image and boot it in QEMU, one
// machine at a time. They need the build tag e2e: see `make smoke` and `make e2e`.
package test
