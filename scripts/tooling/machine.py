# SPDX-License-Identifier: GPL-2.0
"""Boot the board, run one command or a shell on it, and judge how that went."""

import contextlib
import dataclasses
import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import BinaryIO, ContextManager, NamedTuple, Optional

from . import paths, pc, qemu
from .arch import ARM64, X86, Arch
from .debian_kernel import DebianKernel
from .failure import Failure, tail
from .linux import Kernel


class Board(NamedTuple):
    """What a board has beside its CoreSight components, which QEMU's own table describes."""
    cpu: str = "neoverse-n1"
    spe: bool = True
    numa: bool = False
    arch: Arch = ARM64


BOARDS = {"clusters": Board(), "sockets": Board(), "partial": Board(),
          "mobile": Board("cortex-a76", spe=False), "catu": Board(),
          "armv9": Board("neoverse-n2", numa=True),
          "pc": Board(pc.PLAIN_CPU, arch=X86), "pc-hybrid": Board(pc.HYBRID_CPU, arch=X86)}
# An idle guest skips to its next timer, so it must never wait for another thread of the host.
ICOUNT_OPTIONS = ["-icount", "shift=1,sleep=off"]
# QEMU has one log for guest errors and trace points.
GUEST_ERROR = re.compile(r"^(?!(coresight|arm)_\w+ ).+", re.MULTILINE)
KERNEL_PANIC = re.compile(r"^.*Kernel panic.*", re.MULTILINE)
KERNEL_WARNING = re.compile(
    r"^\[[ \d.]+\] (WARNING:|BUG:|Internal error:|Unable to handle kernel|Call [tT]race:|"
    r"UBSAN:|(rcu: )?INFO: (rcu|task)).*", re.MULTILINE)


def _option_value(path: Path) -> str:
    return str(path).replace(",", ",,")


def _numa_nodes(cpus: int) -> list[str]:
    """One for each half of the CPUs. A socket must be within a node."""
    arguments = ["-smp", f"{cpus},sockets={cpus if cpus % 2 else 2}"]
    for node, (first, end) in enumerate([(0, cpus // 2), (cpus // 2, cpus)]):
        arguments += ["-object", f"memory-backend-ram,id=ram{node},size=1G",
                      "-numa", f"node,memdev=ram{node},cpus={first}-{end - 1}"]
    return arguments


def _feed_stdin(connection: socket.socket) -> None:
    """Like ssh, pass on piped input. A terminal is left to its foreground job."""
    with contextlib.suppress(OSError):
        while not os.isatty(0) and (data := os.read(0, 65536)):
            connection.sendall(data)
    with contextlib.suppress(OSError):
        connection.shutdown(socket.SHUT_WR)


@dataclasses.dataclass
class Machine:
    kernel: Kernel | DebianKernel = Kernel()
    board: str = "clusters"
    cpus: int = 4
    el1: bool = False
    icount: bool = False
    append: str = ""
    share: Optional[Path] = None
    timeout: Optional[float] = None
    expect_errors: bool = False
    properties: list[str] = dataclasses.field(default_factory=list)
    trace_points: list[str] = dataclasses.field(default_factory=list)
    qemu_arguments: list[str] = dataclasses.field(default_factory=list)

    @property
    def _arch(self) -> Arch:
        return BOARDS[self.board].arch

    def _virtio(self, device: str) -> str:
        return f"virtio-{device}-{'pci' if self._arch == X86 else 'device'}"

    def _export(self, tag: str, folder: Path, extra: str = "") -> list[str]:
        return ["-fsdev", f"local,id={tag},path={_option_value(folder)},security_model=none,"
                f"multidevs=remap{extra}",
                "-device", f"{self._virtio('9p')},fsdev={tag},mount_tag={tag}"]

    def _hardware(self, control: Path) -> ContextManager[tuple[list[str], list[int]]]:
        """QEMU's arguments for the board, and the descriptors that it must inherit."""
        board = BOARDS[self.board]
        if board.arch == X86:
            return pc.hardware(board.cpu, self.cpus, control)
        machine = ["virt", "gic-version=3", f"virtualization={'off' if self.el1 else 'on'}",
                   f"coresight={self.board}", f"spe={'on' if board.spe else 'off'}"]
        return contextlib.nullcontext(([
            "-machine", ",".join(machine), "-cpu", board.cpu,
            *(_numa_nodes(self.cpus) if board.numa else ["-smp", str(self.cpus)]),
            "-global", "virtio-mmio.force-legacy=false",
            *["-global", "virtio-mmio.ioeventfd=false"] * self.icount], []))

    def _qemu_command(self, hardware: list[str], logs: Path, control: Path,
                      log_level: int) -> list[str]:
        console = "ttyS0 resume=/dev/vda" if self._arch == X86 else "ttyAMA0 kpti=off"
        return [
            str(qemu.binary(self._arch)), "-nodefaults", "-display", "none", "-no-reboot",
            "-m", "2G", *hardware,
            *(argument for setting in self.properties for argument in ("-machine", setting)),
            *(ICOUNT_OPTIONS if self.icount else []),
            *(["-initrd", str(self.kernel.initramfs)] if isinstance(self.kernel, DebianKernel)
              else []),
            "-kernel", str(self.kernel.image), "-append",
            f"console={console} loglevel={log_level} panic=-1 init=/init ro root=root "
            "rootfstype=9p rootflags=trans=virtio,version=9p2000.L,cache=loose,msize=512000 "
            f"{self.append}",
            *self._export("root", self._arch.guest, ",readonly=on"),
            *self._export("control", control),
            *(self._export("share", self.share) if self.share else []),
            "-d", "guest_errors", "-D", str(logs / "board.log"), "-serial", "chardev:console",
            *(argument for pattern in self.trace_points
              for argument in ("-trace", f"enable={pattern}")),
            *self.qemu_arguments,
        ]

    def run(self, command: list[str], stdout: BinaryIO = sys.stdout.buffer,
            stderr: BinaryIO = sys.stderr.buffer) -> int:
        """Return the command's exit status. No command means a shell on the terminal."""
        logs = Path(tempfile.mkdtemp(prefix=time.strftime("vm-%Y%m%d-%H%M%S-"), dir=paths.LOGS))
        (logs / "console.log").touch()
        (logs / "board.log").touch()
        if self.trace_points:
            print(f"Trace points go to {logs / 'board.log'}", file=sys.stderr, flush=True)
        with tempfile.TemporaryDirectory() as name:
            control = Path(name)
            if self.share:
                (control / "has-share").touch()
            try:
                if command:
                    (control / "command").write_bytes(os.fsencode(shlex.join(command) + "\n"))
                    self._run_command(logs, control, {"stdout": stdout, "stderr": stderr})
                else:
                    self._run_shell(logs, control)
            except subprocess.TimeoutExpired:
                raise Failure(f"timed out after {self.timeout:g} seconds; --timeout allows more. "
                              + tail(logs / "console.log")) from None
            return self._judge(logs, control / "status")

    def _run_shell(self, logs: Path, control: Path) -> None:
        console = f"stdio,id=console,signal=off,logfile={_option_value(logs / 'console.log')}"
        with self._hardware(control) as (hardware, descriptors):
            subprocess.run([*self._qemu_command(hardware, logs, control, 5), "-chardev", console],
                           timeout=self.timeout, pass_fds=descriptors)

    def _run_command(self, logs: Path, control: Path, outputs: dict[str, BinaryIO]) -> None:
        ours, theirs = socket.socketpair()
        start = time.monotonic()
        with contextlib.ExitStack() as stack:
            hardware, descriptors = stack.enter_context(self._hardware(control))
            arguments = [
                # Should this process be killed, the emulator must not live on.
                "setpriv", "--pdeathsig=KILL", *self._qemu_command(hardware, logs, control, 7),
                "-chardev", f"file,id=console,path={_option_value(logs / 'console.log')}",
                "-chardev", f"socket,id=stdin,fd={theirs.fileno()}",
                "-device", self._virtio("serial"), "-device", "virtserialport,chardev=stdin"]
            streams = [(stack.enter_context((control / name).open("w+b")), target)
                       for name, target in outputs.items()]
            log = stack.enter_context((logs / "qemu.log").open("wb"))
            process = stack.enter_context(subprocess.Popen(
                arguments, stdin=subprocess.DEVNULL, stdout=log, stderr=log,
                pass_fds=[theirs.fileno(), *descriptors]))
            stack.callback(process.kill)
            theirs.close()
            threading.Thread(target=_feed_stdin, args=[ours], daemon=True).start()
            while True:
                status = process.poll()
                for source, target in streams:
                    shutil.copyfileobj(source, target)
                    target.flush()
                if status is not None:
                    break
                if self.timeout and time.monotonic() - start > self.timeout:
                    raise subprocess.TimeoutExpired(arguments, self.timeout)
                time.sleep(0.05)
        if status:
            raise Failure(f"QEMU failed with status {status}. {tail(logs / 'qemu.log')}")

    def _judge(self, logs: Path, status: Path) -> int:
        console, board = logs / "console.log", logs / "board.log"
        text = console.read_text(errors="replace")
        if found := KERNEL_PANIC.search(text):
            raise Failure(f"the kernel panicked: {found[0].strip()}\n{tail(console)}")
        if not self.expect_errors:
            if found := KERNEL_WARNING.search(text):
                raise Failure(f"the kernel warned: {found[0].strip()}\n{tail(console, 60)}")
            if found := GUEST_ERROR.search(board.read_text(errors="replace")):
                raise Failure(f"the board logged a guest error: {found[0]}\n{tail(board, 10)}\n"
                              + tail(console, 10))
        if not status.exists() or not status.read_text().strip().isdigit():
            raise Failure(f"the guest stopped without an exit status. {tail(console)}")
        return int(status.read_text())
