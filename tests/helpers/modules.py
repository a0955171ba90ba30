# SPDX-License-Identifier: GPL-2.0
"""Shell functions that stand in for insmod and rmmod, which the guest lacks."""

FUNCTIONS = """
# module_call SYSTEM-CALL NAME...
module_call() { python3 -c '
import ctypes, os, sys
libc, number = ctypes.CDLL(None, use_errno=True), int(sys.argv[1])
for name in sys.argv[2:]:
    if libc.syscall(number, os.open(name, os.O_RDONLY) if name.endswith(".ko") else name.encode(),
                    *([b"", 0] if name.endswith(".ko") else [0])):
        sys.exit(f"{name}: {os.strerror(ctypes.get_errno())}")' "$@"; }
insmod() { module_call 273 "$@"; }
rmmod() { module_call 106 "$@"; }
"""
