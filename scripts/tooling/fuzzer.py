# SPDX-License-Identifier: GPL-2.0
"""Build the libFuzzer target for perf's CoreSight and SPE readers."""

from pathlib import Path

from . import compiler, guest, linux, paths, perf, steps

SOURCE = paths.ROOT / "tests/programs/fuzz_readers.c"

# perf reads unaligned records on purpose, and casts its callbacks.
_FLAGS = "-O1 -g1 -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize=alignment,function"

# Read after perf's makefile, which knows the flags and libraries. The commands, tests and
# benchmarks are left out, as they would double the time to build. Only lld wraps calls
# within an object, and perf's library is just one.
_RULE = """\
FUZZ_LIBS = $(filter-out $(LIBPERF_BENCH) $(LIBPERF_TEST),$(PERFLIBS))
$(OUTPUT)perf-fuzzer: $(FUZZ_SOURCE) $(FUZZ_LIBS)
\t$(QUIET_LINK)$(CC) $(CFLAGS) $(LDFLAGS) -g -fsanitize=fuzzer $< \\
\t\t-fuse-ld=lld -Wl,--wrap=cs_etm_a64__classify \\
\t\t-Wl,--start-group $(FUZZ_LIBS) $(EXTLIBS) -Wl,--end-group -o $@
"""


def build_in(tree: Path, objects: Path) -> Path:
    """Build it from that kernel tree, and return the binary."""
    binary, rule = objects / "perf-fuzzer", objects / "fuzzer.mk"
    make = ["make", "-C", str(tree / "tools/perf"), "-f", "Makefile.perf", f"O={objects}",
            *perf.OPTIONS, *perf.host_options(), "CC=ccache clang-19", f"EXTRA_CFLAGS={_FLAGS}",
            "WERROR=0", "NO_DEMANGLE=1", f"FUZZ_SOURCE={SOURCE}"]

    def work() -> None:
        environment = compiler.environment(tree.parent)
        rule.write_text(_RULE)
        # Left to itself, the makefile would build this and then start again without our rule.
        if not (objects / "fixdep").exists():
            steps.run("Building fixdep for the fuzzer", [*make, "fixdep"], env=environment)
        steps.run("Building perf's fuzzer",
                  [*make, "-f", rule, "FIXDEP_BUILT=1", binary, compiler.JOBS],
                  env=environment, expected_lines=520)

    steps.update(objects / "perf-fuzzer.stamp", steps.digest(
        make, _RULE, SOURCE.read_bytes(), compiler.fingerprint(
            tree, ("Documentation/", "drivers/", "kernel/", "tools/testing/"))), work)
    return binary


def build() -> None:
    binary = build_in(linux.source(False), linux.top(False) / "obj/perf-fuzzer")
    target = paths.BUILD / "bin/perf-fuzzer"
    steps.update(target.with_name(f".{target.name}.stamp"),
                 binary.with_suffix(".stamp").read_text(), lambda: guest.install(binary, target))
