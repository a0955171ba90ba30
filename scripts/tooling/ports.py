# SPDX-License-Identifier: GPL-2.0
"""Small kernel configurations in which the series must compile, beside the guest's."""

import dataclasses
import re
from pathlib import Path

from . import compiler, linux, paths, steps

_GCC = {"arm64": compiler.CROSS_COMPILE, "arm": "arm-linux-gnueabihf-",
        "x86_64": "x86_64-linux-gnu-"}

_PERF = "EXPERT PERF_EVENTS FTRACE ENABLE_DEFAULT_TRACERS"
_HOTPLUG = f"{_PERF} SMP HIGH_RES_TIMERS HOTPLUG_CPU SUSPEND CGROUPS CGROUP_PERF"
_DRIVERS = ("CORESIGHT CORESIGHT_LINKS_AND_SINKS CORESIGHT_LINK_AND_SINK_TMC CORESIGHT_CATU KUNIT "
            "CORESIGHT_SINK_ETBV10 CORESIGHT_KUNIT_TESTS CORESIGHT_TMC_KUNIT_TESTS")
_ARM64_DRIVERS = f"{_DRIVERS} CORESIGHT_SOURCE_ETM4X CORESIGHT_TRBE ULTRASOC_SMB ARM_SPE_PMU"
_STREAM = "CORESIGHT_TMC_ETR_STREAM"
# ULTRASOC_SMB needs COMPILE_TEST, or all of ACPI
_ARM64 = f"{_HOTPLUG} COMPILE_TEST ARM_PMU {_ARM64_DRIVERS} {_STREAM}"
_ARM = (f"{_HOTPLUG} MMU ARCH_MULTIPLATFORM ARCH_MULTI_V7 ARM_PMU {_DRIVERS} "
        f"CORESIGHT_SOURCE_ETM3X {_STREAM} HAVE_ARM_ARCH_TIMER")
# Enough to boot and run the selftests
_X86 = (f"{_HOTPLUG} CPU_SUP_INTEL CPU_SUP_AMD ACPI CPU_HOTPLUG_STATE_CONTROL DEBUG_KERNEL "
        "KPROBES KPROBE_EVENTS UPROBE_EVENTS KALLSYMS BPF_SYSCALL BLK_DEV_INITRD "
        "BINFMT_ELF BINFMT_SCRIPT PRINTK PRINTK_TIME BUG TTY SERIAL_8250 SERIAL_8250_CONSOLE "
        "PROC_FS SYSFS SYSCTL DEVTMPFS SHMEM TMPFS FUTEX POSIX_TIMERS MULTIUSER")


@dataclasses.dataclass(frozen=True)
class Port:
    name: str
    arch: str
    # Without CONFIG_, and without =y. A later word overrides an earlier one.
    options: str
    # Matches the series' files that these options leave out
    without: str
    clang: bool = False
    # Holds the source in linux/, and the objects in obj/
    top: Path = paths.BUILD

    @property
    def objects(self) -> Path:
        return self.top / "obj" / f"port-{self.name}"

    @property
    def wanted(self) -> dict[str, str]:
        pairs = (word.partition("=") for word in self.options.split())
        return {f"CONFIG_{name}": value or "y" for name, _, value in pairs}

    def make_command(self, *arguments: str) -> list[str]:
        tools = ["LLVM=-19", "CC=ccache clang-19"] if self.clang else \
            linux.gcc_options(_GCC[self.arch])
        return linux.kbuild(self.top / "linux", self.objects, f"ARCH={self.arch}", *tools,
                            *arguments)

    def make(self, verb: str, *arguments: str) -> None:
        steps.run(f"{verb} for {self.name}", self.make_command(*arguments),
                  env=compiler.environment(self.top))

    def configure(self) -> None:
        self.make("Configuring", linux.write_wanted(self.objects, self.wanted), "allnoconfig")

    def build(self, target: str) -> None:
        self.configure()
        linux.check_accepted(self.objects, self.wanted)
        self.make(f"Making {target}", target)

    def objects_of(self, files: list[str]) -> list[str]:
        without = f"^tools/|{self.without}" + "|module_text" * ("CONFIG_MODULES" not in self.wanted)
        return sorted({name[:-1] + "o" for name in files if name.endswith(".c")
                       and not re.search(without, name)})


_NOT_ARM64 = "arch/x86|etm3x"
_NOT_ARM = "arch/x86|etm4x|trbe|ultrasoc|arm_spe"
PORTS = {port.name: port for port in (
    Port("arm64-modules", "arm64", f"{_ARM64} MODULES {_ARM64_DRIVERS.replace(' ', '=m ')}=m",
         _NOT_ARM64),
    Port("arm64-rt", "arm64", f"{_ARM64} PREEMPT_RT COMPILE_TEST=n ULTRASOC_SMB=n",
         f"{_NOT_ARM64}|ultrasoc"),
    Port("arm64-clang", "arm64", _ARM64, _NOT_ARM64, clang=True),
    Port("arm64-no-stream", "arm64", f"{_ARM64} {_STREAM}=n CORESIGHT_TMC_KUNIT_TESTS=n",
         f"{_NOT_ARM64}|tmc-stream|tmc-kunit"),
    Port("arm64-no-hotplug", "arm64",
         f"{_ARM64} HOTPLUG_CPU=n SUSPEND=n CGROUP_PERF=n", _NOT_ARM64),
    Port("arm64-no-coresight", "arm64", f"{_HOTPLUG} ARM_PMU", "arch/x86|coresight|arm_spe"),
    Port("arm", "arm", _ARM, _NOT_ARM),
    Port("arm-clang", "arm", _ARM, _NOT_ARM, clang=True),
    Port("x86", "x86_64", _X86, "drivers/"),
    Port("x86-clang", "x86_64", _X86, "drivers/", clang=True),
    Port("x86-one-cpu", "x86_64", f"{_PERF} CPU_SUP_INTEL CPU_SUP_AMD SMP=n", "drivers/"),
)}
