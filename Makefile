# SPDX-License-Identifier: GPL-2.0

# What the user typed is text: make must not expand a $ in it.
unexport CMD T LINUX GROUP VERSION PREFIX ARCH
MAKEOVERRIDES :=
export DEMO_COMMAND := $(value CMD)
export TEST_PATTERN := $(value T)
export SERIES_TREE := $(value LINUX)
export SERIES_GROUP := $(value GROUP)
export SERIES_VERSION := $(value VERSION)
export PERF_PREFIX := $(value PREFIX)
export PERF_ARCH := $(value ARCH)

define HELP
make demo [CMD=...]      Trace a program on the emulated board  20 min at first, then 1 min
make install-perf        Install our perf alone in PREFIX=dir   4 min at first
make perf-deb            A Debian package of it; or ARCH=arm64  4 min at first
make test [T=pattern]    Lint, and tests on the patched kernel  40 min at first, then 15 min
make stress [T=pattern]  Slow tests, and those on other kernels 3 hours
make bench [T=name]      Figures, patched beside stock          12 min
make lint                Round trip, checkpatch, sparse, ...    3 min
make all                 Build all that scripts/vm can boot     45 min at first
make tree                Assemble build/linux and build/qemu    2 min at first
make save                Write their commits back               seconds
make menuconfig          Configure the guest's patched kernel   seconds
make apply LINUX=dir     Commit the series to your 7.3.y tree   seconds; GROUP=name for one feature
make rebase VERSION=v    Move the series to another base        2 min
make each [GROUP=name]   Build every commit                     1 hour
make export [GROUP=name] The series as mail, in build/export/   seconds
make dist                A tarball, with that mail in it        seconds
make clean               Remove objects; keep the trees         seconds

Times are for 2 fast cores. Missing Debian packages are installed, through sudo if need be.
endef
export HELP

PYTEST := /usr/bin/python3 -m pytest --verbose --durations=10 -n 2 --dist loadscope \
	-k "$$TEST_PATTERN"

.PHONY: help demo install-perf perf-deb test stress bench lint all tree save menuconfig export \
	apply rebase each dist clean
.NOTPARALLEL:
.SILENT:

help:
	echo "$$HELP"

demo:
	scripts/install-packages build
	scripts/demo -- "$$DEMO_COMMAND"

install-perf:
	scripts/install-packages
	scripts/perf-alone install -- "$$PERF_PREFIX"

perf-deb:
	scripts/install-packages
	scripts/perf-alone deb -- "$$PERF_ARCH"

test stress:
	scripts/install-packages build test $@
	scripts/build for-$@
	$(PYTEST) -m "$(if $(filter test,$@),not )stress"

bench:
	scripts/install-packages build bench
	scripts/build for-bench
	PYTHONPATH=tests /usr/bin/python3 -m bench "$$TEST_PATTERN"

lint:
	scripts/install-packages build test
	scripts/lint

all menuconfig:
	scripts/install-packages build
	scripts/build $@

tree:
	scripts/install-packages
	scripts/series assemble

save dist:
	scripts/series $@

export:
	scripts/series export -- "$$SERIES_GROUP"

apply:
	scripts/series apply -- "$$SERIES_TREE" "$$SERIES_GROUP"

rebase:
	scripts/install-packages
	scripts/series rebase -- "$$SERIES_VERSION"

each:
	scripts/install-packages build
	scripts/series each -- "$$SERIES_GROUP"

clean:
	rm -rf $(addprefix build/,apt bench bin demo each export guest guest-pc libexec logs mypy obj \
		share stock *.deb *.tar.gz)
