# SPDX-License-Identifier: GPL-2.0
"""Run things on the board and fetch their results. Nothing is built but our own programs."""

import os
import shutil
import textwrap

from .commands import BUILD, ROOT, checked
from .guest import PRELUDE
from .recording import Recording

PROGRAMS = ROOT / "tests/programs"

# The options of scripts/vm that boot a kernel which make test does not build
OTHER_KERNELS = {"--stock", "--debian", "--debug", "--config", "pc", "pc-hybrid"}
# conftest.py clears this for each test that is not marked as stress.
other_kernels_allowed = True


def vm(script, *options, share=None, status=0, timeout=600):
    """vm(script, "--stock", ..., share=folder): run a bash script in the guest."""
    others = OTHER_KERNELS & {str(option).partition("=")[0] for option in options}
    assert other_kernels_allowed or not others, \
        f"make test builds no kernel for {' '.join(sorted(others))}: use pytest.mark.stress"
    return checked([ROOT / "scripts/vm", "--timeout", str(timeout), *map(str, options),
                    *(["--share", share] if share else []), "--", "bash", "-ec", script],
                   status, env={**os.environ, "VM_NO_BUILD": "1"})


def record(share, script, *options):
    """Run a script that uses guest.PRELUDE, and return its recordings by name."""
    vm(PRELUDE + script, *options, share=share)
    symfs = guest_root(share)
    return {path.stem: Recording(path, symfs=symfs) for path in share.glob("*.data")}


def guest_root(share):
    """A folder for --symfs that has the guest's files, with this one as /share."""
    root = share.with_name(f"{share.name}-root")
    if not root.exists():
        root.mkdir()
        for entry in (BUILD / "guest").iterdir():
            (root / entry.name).symlink_to(share if entry.name == "share" else entry)
    return root


def run_python(share, source, *options, setup=""):
    """Run a program that may use programs/raw_events.py, and return its output."""
    install_programs(share, "raw_events.py")
    (share / "program.py").write_text(textwrap.dedent(source))
    return vm(f"{setup}\npython3 -B program.py", *options, share=share,
              timeout=180).stdout


def install_programs(share, *names):
    """Put files of tests/programs in the folder. NAME.c becomes the static program NAME."""
    for name in names:
        source = PROGRAMS / name
        if source.suffix == ".c":
            compile_program(name, share / source.stem, "-static")
        else:
            shutil.copy(source, share)


def compile_program(name, output, *options):
    checked(["aarch64-linux-gnu-gcc", "-O2", "-Wall", "-Werror", "-pthread", PROGRAMS / name,
             "-o", output, *options], 0)
