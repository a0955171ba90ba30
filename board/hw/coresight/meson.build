# SPDX-License-Identifier: GPL-2.0-or-later

system_ss.add(when: 'CONFIG_CORESIGHT', if_true: files(
  'catu.c',
  'component.c',
  'ete.c',
  'etm4-filter.c',
  'etm4-packets.c',
  'etm4-resources.c',
  'etm4-trace.c',
  'etm4.c',
  'fdt.c',
  'formatter.c',
  'funnel.c',
  'replicator.c',
  'tmc-buffer.c',
  'tmc.c',
))
