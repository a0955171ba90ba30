# SPDX-License-Identifier: GPL-2.0
"""The series in other configurations, with other compilers and on other architectures."""

import re
import shutil
import subprocess

import pytest
from helpers.commands import checked
from helpers.kselftest import PROGRAMS, results
from tooling import linux, selftests
from tooling.checks import new_warnings
from tooling.ports import PORTS

pytestmark = [pytest.mark.stress, pytest.mark.release]

X86_INIT = f"""#!/busybox sh
/busybox mkdir /bin /proc /sys /tmp
/busybox --install -s /bin
mount -t proc none /proc
mount -t sysfs none /sys
mount -t devtmpfs none /dev
mount -t tracefs none /sys/kernel/tracing
for name in {" ".join(PROGRAMS)}; do /$name; done
/dormant_stress 100 7 >/tmp/race && echo race passed || cat /tmp/race
reboot -f
"""


@pytest.mark.parametrize("name", PORTS)
def test_no_new_warning(name):
    assert not "\n".join(new_warnings(PORTS[name]))


def test_a_kernel_without_smp_links():
    port = PORTS["x86-one-cpu"]
    port.build("vmlinux")
    symbols = checked(["nm", port.objects / "vmlinux"], 0).stdout
    assert "sys_perf_event_open" in symbols and "smp_call_function_many" not in symbols


def test_the_selftests_on_x86(tmp_path):
    port, root = PORTS["x86"], tmp_path / "root"
    port.build("bzImage")
    root.mkdir()
    for program in (shutil.which("busybox"), *selftests.build(
            linux.source(stock=False), port.objects / "selftests", "x86_64", "gcc")):
        shutil.copy(program, root)
    (root / "init").write_text(X86_INIT)
    (root / "init").chmod(0o755)
    with (tmp_path / "initrd").open("wb") as initrd:
        subprocess.run("find . | cpio --quiet -o -H newc", shell=True, cwd=root, stdout=initrd,
                       check=True)

    console = checked(["qemu-system-x86_64", "-nodefaults", "-display", "none", "-no-reboot",
                       "-smp", "2", "-m", "512M", "-serial", "stdio", "-initrd",
                       tmp_path / "initrd", "-kernel", port.objects / "arch/x86/boot/bzImage",
                       "-append", "console=ttyS0 loglevel=5 panic=-1"], 0, timeout=900).stdout
    passed, failed, skipped = results(console)
    assert not failed and "race passed" in console, console
    assert not re.search("WARNING:|BUG:|Call Trace", console), console
    # Every PMU here allows dormant events, and QEMU's x86 CPUs have no core PMU without KVM.
    need_a_pmu = skipped - {"dormant.other_pmus_refuse"}
    assert len(need_a_pmu) == 5
    assert all(re.match(r"counters\.|pmu\.cycles\.", name) for name in need_a_pmu)
    assert len(passed) + len(skipped) == sum(PROGRAMS.values())
