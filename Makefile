PROFILE ?= cilium-kpr
LINT_VERSION := v2.15.0
LINT := bin/golangci-lint-$(LINT_VERSION)
TARGETS ?= linux/amd64 darwin/arm64 darwin/amd64

.PHONY: build image dist docs test lint smoke netns e2e bench lock clean

build:
	go build -o bin/imgctl ./cmd/imgctl

image: build
	bin/imgctl build --profile $(PROFILE)

# Needs GNU tar and dpkg-deb.
dist:
	packaging/dist dist $(TARGETS)

docs:
	go test ./cluster -run TestReferenceFollowsTheTypes -update

# Needs no network beyond Go's modules, and boots no image.
test:
	go test ./...

# Without `go mod tidy`: it fetches what Ignition's own tests import, which not every proxy serves.
lint: $(LINT)
	$(LINT) run ./...
	go vet -tags e2e ./...
	GOOS=darwin GOARCH=arm64 go build -o /dev/null ./cmd/imgctl
	test -z "$$(gofmt -l images/_programs)"

$(LINT):
	GOBIN="$(CURDIR)/bin" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)
	mv bin/golangci-lint $@

# Builds the real image, has independent programs read it, and boots it to Node Ready.
smoke:
	go test -tags e2e -count=1 -v -timeout 80m -run 'TestImage|TestFormats(Hold|Update)|TestAlteredLock|TestEtcdClient|TestRender|TestSmoke' ./test
	go test -count=1 -run TestMkfs ./builder # These need the tools that the build has fetched.

# Runs clusters of the real firstbootd, kubeadm, etcd and API server in namespaces. Needs no root.
netns:
	go test -tags e2e -count=1 -v -timeout 1h -run '$(RUN)' ./test/netns

e2e:
	go test -tags e2e -count=1 -v -timeout 6h -run '$(RUN)' ./test

bench:
	go test -tags e2e -run '^$$' -bench . -timeout 3h -p 1 ./test ./test/netns
	go test -run '^$$' -bench . -benchtime 1x -p 1 ./internal/netboot ./internal/isoembed

# Pins the lock that the shipped profiles share anew. LOCKFLAGS= keeps the pins that fit. Test the
# result with `make e2e` before committing it.
LOCKFLAGS ?= --update
lock: build
	bin/imgctl lock --shipped $(LOCKFLAGS) -o profiles/shipped/shared.lock

clean:
	rm -rf bin dist out
