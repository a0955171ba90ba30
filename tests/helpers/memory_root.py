# SPDX-License-Identifier: GPL-2.0
"""A root in the guest's memory, for what must run without 9p."""

import shlex

FUNCTION = r"""
# fill_memory_root PROGRAM...: make /tmp/root fit to chroot into and run these
fill_memory_root() {
    local folder libraries=$(ldd "$@" 2>/dev/null | grep -o '/[^ :]*/[^ :]*\.so[^ ]*' | sort -u)
    mkdir -p /tmp/root/{proc,sys,dev,tmp}
    cp -L --parents "$@" $libraries /tmp/root
    for folder in proc sys dev; do mount --rbind /$folder /tmp/root/$folder; done
}
"""

# The kernel's 9p driver does not survive a suspend. So run from memory, hand over the results
# through a 9p device that is probed afresh, and never return to the root. perf looks at the open
# files of every process, so init is hidden and the others are killed.
IN_MEMORY = FUNCTION + """
    fill_memory_root $(type -P bash sh cp mount umount sleep taskset perf %s) \
        /opt/selftests/dormant_unaware
    mkdir /tmp/root/results
    echo 0 >/sys/module/suspend/parameters/pm_test_delay
    device=$(basename $(dirname $(grep -la results /sys/bus/virtio/devices/*/mount_tag)))
    echo 0 >/control/status
    sync
    mount -t tmpfs none /tmp/root/proc/1
    kill -KILL -1
    exec chroot /tmp/root bash -c '
        cd /tmp
        bash -ec "$1" >output 2>&1
        echo $? >status
        echo $2 >/sys/bus/virtio/drivers/9pnet_virtio/unbind
        echo $2 >/sys/bus/virtio/drivers/9pnet_virtio/bind
        mount -t 9p -o trans=virtio,msize=512000 results /results
        cp /tmp/* /results
        umount /results
        echo o >/proc/sysrq-trigger
        while :; do :; done' - %s $device
"""


def run_in_memory(vm, folder, script, *options, setup="", programs=()):
    """Only the set-up can use the usual root. The script has a few programs, and those named."""
    transport = "pci" if {"pc", "pc-hybrid"} & set(options) else "device"
    vm(setup + IN_MEMORY % (" ".join(programs), shlex.quote(script)), *options, "--qemu-arg=-fsdev",
       f"--qemu-arg=local,id=results,path={folder},security_model=none", "--qemu-arg=-device",
       f"--qemu-arg=virtio-9p-{transport},fsdev=results,mount_tag=results", timeout=300)
    return int((folder / "status").read_text()), (folder / "output").read_text()
