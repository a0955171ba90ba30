# SPDX-License-Identifier: GPL-2.0
"""A root in the guest's memory, for what must run without 9p."""

FUNCTION = r"""
# fill_memory_root PROGRAM...: make /tmp/root fit to chroot into and run these
fill_memory_root() {
    local folder libraries=$(ldd "$@" 2>/dev/null | grep -o '/[^ :]*/[^ :]*\.so[^ ]*' | sort -u)
    mkdir -p /tmp/root/{proc,sys,dev,tmp}
    cp -L --parents "$@" $libraries /tmp/root
    for folder in proc sys dev; do mount --rbind /$folder /tmp/root/$folder; done
}
"""
