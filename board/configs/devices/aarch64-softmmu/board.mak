# SPDX-License-Identifier: GPL-2.0-or-later
#
# The virt machine, which brings CoreSight, and the virtio devices that a test
# guest needs. For use with --without-default-devices.

CONFIG_ARM_VIRT=y
CONFIG_VIRTIO_9P=y
CONFIG_VIRTIO_MMIO=y
CONFIG_VIRTIO_SERIAL=y
