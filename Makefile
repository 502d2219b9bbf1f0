# `make` builds the commands, `make test` tests, and `make help` lists the rest.
SHELL := bash
.SHELLFLAGS := -euo pipefail -c
.DELETE_ON_ERROR:

# Conda environments. One that does not exist is created with micromamba.
LINTERS ?= .tools/linters
PEERS ?= .tools/peers
PEERS_MKL ?= .tools/peers-mkl
OPTIMUM ?= .tools/optimum
PYTHON_ENV ?= .tools/python
# The benchmarks' wide data sets, which are made from the tables in MERCER_DATA.
CASES ?= $(if $(MERCER_DATA),.tools/cases)

VERSION ?= $(shell git describe --tags --always --dirty)
APIDIFF := go run golang.org/x/exp/cmd/apidiff@v0.0.0-20261211212107-2c960c75c82f
MODULE := github.com/mercer-go/mercer

.PHONY: build cuda mpi mpi-test test bench bench-gate bench-peers bench-optimum bench-python bench-ranks bench-scaling wheel python-test generate lint cross race purego arm64 generated api api-check dist gpu-kit clean help

build: ## build kbench and mercer into bin/
	go build -o bin/ ./cmd/...

CUDA_HOME ?= /usr/local/cuda
cuda: export CGO_CFLAGS := -O2 -Wno-deprecated-declarations -I$(abspath $(CUDA_HOME))/include -include $(CURDIR)/accel/cuda/cuda13.h
cuda: export CGO_LDFLAGS := -L$(abspath $(CUDA_HOME))/lib64/stubs -L$(abspath $(CUDA_HOME))/lib/stubs
cuda: ## the same, linked to the CUDA driver; CUDA_HOME names a toolkit, 12 or 13
	go build -tags cuda -o bin/ ./cmd/...

# Go's build cache knows a compiler by its name, and mpicc keeps that when another library takes its place.
MPICC ?= mpicc
mpi mpi-test: export CC = $(MPICC)
mpi mpi-test: export CGO_CPPFLAGS = -DMPI_LIBRARY=$(firstword $(shell $(MPICC) -show 2>&1 | cksum))
mpi mpi-test: export CGO_ENABLED := 1
mpi: ## the same, linked to MPI; MPICC names the compiler of another library than the default
	go build -tags mpi -o bin/ ./cmd/...

mpi-test: mpi ## test that build on real ranks; MPIRUN names the launcher that goes with MPICC
	go build -o bin/plain/ ./cmd/mercer
	go vet -tags mpi ./accel/mpi
	go test -count=1 -tags mpi -exec $(CURDIR)/.ci/loopback ./accel/mpi $(ARGS)

test: ## run the tests, on real data too if MERCER_DATA names its folder
	go test ./...

bench: ## time the quick suite on every usable backend
	go run ./cmd/kbench

BASE ?= main
bench-gate: ## fail if the working tree is slower, larger or less accurate than the commit BASE; ARGS=--help says more
	go run ./cmd/kbench gate --base '$(BASE)' $(ARGS)

bench-peers: | $(PEERS) $(PEERS_MKL) $(CASES) ## time Mercer beside other libraries; ARGS=--help says how to choose
	go run -buildvcs=true ./bench/peers --python $(PEERS)/bin/python --mkl-python $(PEERS_MKL)/bin/python --cases='$(CASES)' $(ARGS)

bench-optimum: | $(OPTIMUM) ## compare the optimum and the time of a default GP fit with scikit-learn's, on R's data sets
	$(OPTIMUM)/bin/Rscript bench/optimum/export.R .tools/optimum-data
	go build -o .tools/optimum-fit ./bench/optimum
	$(OPTIMUM)/bin/python bench/optimum/optimum.py .tools/optimum-fit .tools/optimum-data

bench-python: wheel ## time the Python package beside Go and scikit-learn, on the data sets of MERCER_DATA
	$(PYTHON) -m pip install --quiet --no-deps --upgrade --target .tools/wheel $(WHEEL)
	go build -o .tools/python-fit ./bench/python
	PYTHONPATH=.tools/wheel $(PYTHON) bench/python/overhead.py .tools/python-fit '$(MERCER_DATA)'

bench-ranks: export GOFLAGS += -buildvcs=true
bench-ranks: mpi | $(CASES) ## measure two ranks beside one, and the memory of four, on the data sets of MERCER_DATA
	@.ci/loopback bench/ranks/run '$(MERCER_DATA)' '$(CASES)'

bench-scaling: | $(CASES) ## measure the gain from this machine's cores, and model that from more
	go run ./bench/scaling --cases='$(CASES)' $(ARGS)

PYTHON = $(abspath $(PYTHON_ENV))/bin/python
WHEEL := dist/mercer-*.whl
wheel: | $(PYTHON_ENV) ## build the Python package into dist/
	rm -f $(WHEEL)
	$(PYTHON) -m build --wheel --no-isolation --outdir dist python

python-test: wheel ## test that wheel, and the package from the last commit's git URL
	bash .ci/python $(PYTHON) $(WHEEL)

generate: ## rewrite the generated assembly
	cd accel/simd/_asm && go run .

# golangci-lint runs vet's checks on every package, so vet itself is only for the assembly, which is all in accel.
# golangci-lint finds cached results by content but keeps their absolute paths, so a shared
# cache replays another checkout's findings. The path is in the name, since a checkout may move.
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/.tools/lint-cache$(CURDIR)
lint: export PATH := $(abspath $(LINTERS))/bin:$(PATH)
lint: | $(LINTERS) $(PYTHON_ENV) ## lint the Go, Python, shell and workflow files
	go vet ./accel/...
	golangci-lint run
	cd accel/simd/_asm && golangci-lint run
	ruff check
	ruff format --check
	mypy --config-file bench/pyproject.toml bench/peers bench/optimum bench/python
	cd python && mypy --python-executable $(PYTHON) mercer hatch_build.py
	shellcheck .ci/run .ci/cuda .ci/loopback .ci/python .ci/bochs bench/kit/run bench/ranks/run
	actionlint

# vet compares each architecture's assembly with its Go declarations. Only accel has files that depend on the
# architecture or on the tag purego, but any package may assume 64 bits. What is never run is
# not optimised, which nearly halves the time.
UNOPTIMISED := '-gcflags=all=-N -l -dwarf=false'
cross: ## vet for arm64 and a 32-bit target, and build for those, macOS and Windows
	GOARCH=arm64 go vet ./accel/...
	GOARCH=arm64 go build -o bin/linux/arm64/ ./cmd/...
	GOARCH=386 go vet $(UNOPTIMISED) ./...
	for target in linux/386 darwin/arm64 windows/amd64; do \
		GOOS=$${target%/*} GOARCH=$${target#*/} go build $(UNOPTIMISED) -o bin/$$target/ ./cmd/...; \
	done

# The detector cannot see into assembly, and the generic backend has the same threading.
# Of the solvers' tests, those run that share models, cancel fits or reach every solver.
race: ## run the race detector on the generic backend
	go test -race -short -tags purego ./accel/... ./dataset ./internal/cluster ./internal/parallel
	go test -race -short -tags purego -run 'Concurrent|Threads|Thousand|Cancel|Panic|KeepsNothing|EverySolver|Search' ./solvers ./pipeline

purego: ## vet and test the build without assembly
	go vet -tags purego ./accel/...
	test "$$(go list -tags noasm -f '{{.GoFiles}} {{.SFiles}}' ./accel/simd)" = "$$(go list -tags purego -f '{{.GoFiles}} {{.SFiles}}' ./accel/simd)"
	go test -short -tags purego ./accel/... ./internal/dispatch ./internal/job

arm64: ## check the NEON backend under qemu-user
	MERCER_REQUIRE=neon GOARCH=arm64 go test -short -exec qemu-aarch64 ./accel/simd
	GOARCH=arm64 go run -exec qemu-aarch64 ./cmd/kbench run --backend neon --n 100 --count 1

generated: generate ## fail unless the committed assembly is current
	git diff --exit-code --stat -- accel/simd
	test -z "$$(git ls-files --others --exclude-standard accel/simd)"

api: ## record the public API
	GOFLAGS=-trimpath $(APIDIFF) -m -w .ci/api $(MODULE)

api-check: ## fail if the API is not compatible with the record
	changes=$$($(APIDIFF) -m -incompatible .ci/api $(MODULE) 2> >(grep -v '^Ignoring internal' >&2)); \
	echo "$${changes:-compatible}"; test -z "$$changes"

# $(call copy-licenses,PACKAGES,FOLDER): the licences of the linked modules ask to go with a binary.
copy-licenses = go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{else}}go {{.Root}}{{end}}' $(1) | \
	sort -u | while read -r module folder; do \
		mkdir -p $(2)/licenses/$$module; \
		find "$$folder/" -mindepth 1 -maxdepth 1 \( -iname '*licen[cs]e*' -o -name 'COPYING*' -o -name 'NOTICE*' \) \
			-exec cp -r --no-preserve=mode -t $(2)/licenses/$$module {} +; \
	done

# Linux on the builder's architecture has cgo, so that it can find a GPU, and then needs the builder's glibc or a later one.
# The manual's commands and links need examples/.
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64
dist: ## build release archives into dist/, on Linux
	rm -rf dist
	for target in $(PLATFORMS); do \
		name=mercer-$(VERSION)-$${target/\//-}; \
		[[ $$target == linux/$$(go env GOHOSTARCH) ]] && cgo=1 || cgo=0; \
		export GOOS=$${target%/*} GOARCH=$${target#*/} CGO_ENABLED=$$cgo; \
		go build -trimpath -buildvcs=true -ldflags=-s -o dist/$$name/ ./cmd/...; \
		cp -r README.md CHANGELOG.md docs examples $(wildcard LICENSE*) dist/$$name; \
		$(call copy-licenses,./cmd/...,dist/$$name); \
		case $$target in \
			windows/*) (cd dist && zip -qr $$name.zip $$name) ;; \
			*) tar -C dist --owner=0 --group=0 -czf dist/$$name.tar.gz $$name ;; \
		esac; \
		rm -r dist/$$name; \
	done
	cd dist && sha256sum mercer-* > SHA256SUMS

KIT := dist/mercer-gpu-kit
# A README there has the data's credits.
KIT_DATA = $(notdir $(wildcard $(MERCER_DATA)/README*)) $(patsubst %,tables/%.csv.gz,kin40k mnist_5k protein) \
	$(patsubst %,libsvm/%.gz,a9a w8a ijcnn1 letter.scale reuters)
gpu-kit: export CGO_ENABLED := 1
gpu-kit: ## build an archive that tries a GPU on a Linux machine without Go, with the data sets of MERCER_DATA
	rm -rf $(KIT)
	mkdir -p $(KIT)/peers
	go build -ldflags=-s -o $(KIT)/ ./cmd/kbench ./bench/crossover
	go build -ldflags=-s -o $(KIT)/peers/ ./bench/peers
	go test -c -ldflags=-s -o $(KIT)/cuda.test ./accel/cuda
	cp bench/kit/run $(wildcard LICENSE*) $(KIT)
	cp bench/peers/*.py $(KIT)/peers
	echo 'Mercer $(VERSION)' > $(KIT)/VERSION
	$(call copy-licenses,./cmd/kbench ./bench/crossover ./bench/peers,$(KIT))
	$(if $(MERCER_DATA),mkdir $(KIT)/data && cd '$(MERCER_DATA)' && cp --parents --no-preserve=mode $(KIT_DATA) '$(abspath $(KIT))/data',@echo 'MERCER_DATA is not set, so the kit has no data sets.')
	tar -C dist --owner=0 --group=0 -czf $(KIT).tar.gz $(notdir $(KIT))
	rm -r $(KIT)

$(LINTERS):
	micromamba create --quiet --yes --prefix $(abspath $@) --file .ci/linters.yml

$(PEERS):
	micromamba create --quiet --yes --prefix $(abspath $@) --file bench/peers/cpu.yml

$(PEERS_MKL):
	micromamba create --quiet --yes --prefix $(abspath $@) --file bench/peers/mkl.yml

$(PYTHON_ENV):
	micromamba create --quiet --yes --prefix $(abspath $@) --file python/environment.yml

$(OPTIMUM):
	micromamba create --quiet --yes --prefix $(abspath $@) --file bench/optimum/environment.yml

.tools/cases: | $(PEERS)
	$(PEERS)/bin/python bench/peers/cases.py $(MERCER_DATA)/tables $@.part
	mv $@.part $@

clean: ## remove what was built, and the environments in .tools/
	rm -rf bin dist .tools

help: ## list the targets
	@awk -F ':.*## ' 'NF == 2 && /^[a-z]/ { printf "%-12s %s\n", $$1, $$2 }' Makefile
