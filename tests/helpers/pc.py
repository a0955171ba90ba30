# SPDX-License-Identifier: GPL-2.0
"""For tests on the x86 board."""

import re

PC = ["--board", "pc"]
# CPUs 0 and 1 are a performance core, and 2 and 3 an Atom core.
HYBRID = ["--board", "pc-hybrid"]

# Each is a command that takes CPUs away and brings them back. The last two need run_in_memory.
ABSENCES = {
    "hotplug": "for state in 0 1; do echo $state >/sys/devices/system/cpu/cpu1/online; done",
    "smt": "for state in off on; do echo $state >/sys/devices/system/cpu/smt/control; done",
    "s3": "echo +2 >/sys/class/rtc/rtc0/wakealarm; echo mem >/sys/power/state",
    "hibernation": "echo reboot >/sys/power/disk; echo disk >/sys/power/state",
}


def counts(output):
    """The counts in the output of perf stat -x, by event."""
    return {name: float(count)
            for count, name in re.findall(r"(?m)^([\d.]+),\w*,([^,]+),", output)}
