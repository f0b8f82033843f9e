# Needs only Python 3.11+ and make. Choose the interpreter with `make PYTHON=python3.12 ...`.
PYTHON ?= python3
WORKERS ?= 4
GRPC_PORT ?= 7000
HTTP_PORT ?= 8080
HEALTH_PORT ?= 8081
BIN := .venv/bin
CHART := charts/priority-expander/Chart.yaml
VERSION := $(shell sed -n 's/^version: &version //p' $(CHART))
ENGINE ?= $(notdir $(firstword $(foreach name,podman docker buildah,$(shell command -v $(name)))))
IMAGE ?= priority-expander:$(VERSION)

.PHONY: help run demo test image test-image test-cluster version quick lint tools bench simulate drill fuzz soak openapi diagrams proto

help:
	@sed -n 's/^\([a-z-]*\):.*## /make \1|/p' Makefile | awk -F'|' '{ printf "%-16s %s\n", $$1, $$2 }'

run: .venv/installed ## serve examples/eks.yaml and print a request to try
	@echo "Status page: http://127.0.0.1:$(HTTP_PORT)/   Edits to examples/eks.yaml apply at once. Try:"
	@echo
	@echo "  curl -s http://127.0.0.1:$(HTTP_PORT)/v1/best-options -H 'Content-Type: application/json' -d '{\"options\": [{\"nodeGroupId\": \"eks-spot-a-5ec8f1d2-7b3a-4c19-9e04-2a6d8b1f3c57\", \"nodeCount\": 2}, {\"nodeGroupId\": \"eks-on-demand-a-a4c93b70-1d6e-48f2-b5a8-90e7c3d2f614\", \"nodeCount\": 2}]}'"
	@echo
	@exec $(BIN)/priority-expander serve --config examples/eks.yaml --shutdown-delay 0 \
		--grpc-listen 127.0.0.1:$(GRPC_PORT) --http-listen 127.0.0.1:$(HTTP_PORT) \
		--health-listen 127.0.0.1:$(HEALTH_PORT)

demo: .venv/installed ## watch a simulated spot outage on the status page, in under three minutes
	@exec $(BIN)/python -m benchmarks.demo --port $(HTTP_PORT) $(ARGS)

# Without stored bytecode, every process of the tests would compile the source again.
test quick: export PYTHONDONTWRITEBYTECODE =

test: tools lint ## install everything, lint, and run all tests
	$(BIN)/pytest -n $(WORKERS) --dist worksteal

# Under one name, podman and buildah keep several platforms only in a manifest list. Each build adds to that.
AS_A_LIST = $(if $(findstring docker,$(ENGINE)),,$(PLATFORMS))

image: ## build the image with podman, docker or buildah: IMAGE=NAME ENGINE=PROGRAM BASE=IMAGE PLATFORMS=LIST
	@test -n "$(ENGINE)" || { echo "Building the image needs podman, docker or buildah." >&2; exit 1; }
	$(if $(AS_A_LIST),@$(ENGINE) manifest rm $(IMAGE) >/dev/null 2>&1 || $(ENGINE) rmi $(IMAGE) >/dev/null 2>&1 || true)
	$(ENGINE) build $(if $(BASE),--build-arg BASE=$(BASE)) $(if $(PLATFORMS),--platform $(PLATFORMS)) \
		$(if $(AS_A_LIST),--manifest,--tag) $(IMAGE) .

test-image: tools image ## build the image, and run it as the chart does, with podman or docker
	ENGINE=$(ENGINE) IMAGE=$(IMAGE) $(BIN)/pytest tests/test_image.py

test-cluster: tools image ## run the chart under a kubelet: as root, or on CLUSTER=KUBECONFIG with LOAD=COMMAND
	ENGINE=$(ENGINE) IMAGE=$(IMAGE) BASE=$(BASE) CLUSTER=$(CLUSTER) LOAD="$(LOAD)" $(BIN)/python -m tests.on_a_node $(ARGS)

version:
	@echo $(VERSION)

quick: lint ## lint, and run the tests that need no cluster, browser, install, load or model
	HYPOTHESIS_PROFILE=brief $(BIN)/pytest -n $(WORKERS) --dist worksteal -m 'not slow'

lint: .venv/installed-dev ## check style, types and the direction of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

tools: .venv/installed-dev ## get the programs that the tests run
	$(BIN)/python -m scripts.install_tools

bench: tools ## measure time and memory; PARTS="week pods" runs only those
	$(BIN)/python -m benchmarks.speed $(PARTS)

simulate: .venv/installed-dev ## compare with the built-in expander in simulated outages, or on TRACES=FOLDER
	@$(BIN)/python -m benchmarks.simulation $(if $(TRACES),--traces "$(TRACES)") $(ARGS)

drill: .venv/installed-dev $(if $(AUTOSCALER),tools) ## run outages on a real autoscaler: AUTOSCALER=PATH PROVIDER=NAME
	@$(BIN)/python -m benchmarks.drill --autoscaler "$(AUTOSCALER)" $(if $(PROVIDER),--provider "$(PROVIDER)") $(ARGS)

fuzz: .venv/installed-dev ## run the property tests at length, with fresh random input
	HYPOTHESIS_PROFILE=long $(BIN)/pytest -n $(WORKERS) -m hypothesis

soak: .venv/installed-dev ## look for leaks under steady load
	$(BIN)/python -m benchmarks.soak

openapi: .venv/installed-dev ## write openapi.json from the reply types
	$(BIN)/python -m scripts.generate_openapi

diagrams: .venv/installed-dev ## draw the manual's diagrams from the tables in the code
	$(BIN)/python -m scripts.draw_diagrams

proto: .venv/installed-dev ## compile the .proto files
	cd expander/transport/proto && $(CURDIR)/$(BIN)/python -m grpc_tools.protoc -I. \
		--descriptor_set_out=descriptors.binpb expander.proto views.proto

# The target is pip, since a venv that failed half way already has its python.
$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null || { \
		echo "Python 3.11 or newer is needed, but '$(PYTHON) --version' says: $$($(PYTHON) --version 2>&1)" >&2; \
		echo "Name another one, as in: make PYTHON=python3.12 $(MAKECMDGOALS)" >&2; exit 1; }
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml $(CHART) | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	@touch $@

.venv/installed-dev: pyproject.toml $(CHART) | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	@touch .venv/installed $@
