# SPDX-License-Identifier: GPL-2.0
"""The x86 board: two threads in each core, and a spare core whose CPUs the guest can ask for."""

import contextlib
import socket
import threading
from pathlib import Path
from typing import Iterator

from . import debian, paths, steps

# A model number that no real CPU has, so that Linux uses only the architectural PMU
PLAIN_CPU = "Nehalem,model=96,pmu=on"
# Linux knows hybrid CPUs by their model number. This is Alder Lake's.
HYBRID_CPU = "Nehalem,model=151,level=0x1a,pmu=on,x-hybrid=on"
SWAP_SIZE = 1 << 30


def firmware() -> Path:
    return steps.create_once(paths.CACHE / "pc-firmware", lambda root: debian.unpack_packages(
        "the PC's firmware", "trixie", ["seabios", "qemu-system-data"], root, dependencies=False))


def _possible_cpus(cpus: int) -> int:
    return cpus + cpus % 2 + 2


def _add_cpus_on_request(monitor: socket.socket, control: Path, cpus: int,
                         done: threading.Event) -> None:
    """add-cpu leaves a file. The guest gets no monitor, which could run the host's programs."""
    for cpu in range(cpus, _possible_cpus(cpus)):
        while not (control / f"add-cpu{cpu}").exists():
            if done.wait(0.02):
                return
        monitor.sendall(f"device_add Nehalem-x86_64-cpu,socket-id=0,core-id={cpu // 2},"
                        f"thread-id={cpu % 2}\n".encode())


@contextlib.contextmanager
def hardware(cpu: str, cpus: int, control: Path) -> Iterator[tuple[list[str], list[int]]]:
    """Yield QEMU's arguments, and the descriptors that it must inherit."""
    swap = control / "swap"
    with swap.open("wb") as file:
        file.truncate(SWAP_SIZE)
    ours, theirs = socket.socketpair()
    done = threading.Event()
    with ours, theirs:
        threading.Thread(target=_add_cpus_on_request, args=[ours, control, cpus, done]).start()
        try:
            yield [
                "-machine", "pc,smm=off", "-cpu", cpu, "-global", "apic.vapic=off",
                "-global", "virtio-pci.ioeventfd=false",
                "-smp", f"{cpus},maxcpus={_possible_cpus(cpus)},sockets=1,threads=2",
                "-L", str(firmware() / "usr/share/seabios"),
                "-L", str(firmware() / "usr/share/qemu"),
                "-drive", f"if=virtio,format=raw,file={str(swap).replace(',', ',,')}",
                "-chardev", f"socket,id=monitor,fd={theirs.fileno()}", "-mon", "monitor",
            ], [theirs.fileno()]
        finally:
            done.set()
