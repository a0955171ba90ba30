# SPDX-License-Identifier: GPL-2.0-or-later
#
# The pc machine, and the virtio devices that a test guest needs. For use with
# --without-default-devices.

CONFIG_I440FX=y
CONFIG_VIRTIO_9P=y
CONFIG_VIRTIO_BLK=y
CONFIG_VIRTIO_PCI=y
CONFIG_VIRTIO_SERIAL=y
