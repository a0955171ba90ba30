# SPDX-License-Identifier: GPL-2.0
"""scripts/install-packages, against stand-ins for the package tools."""

import pytest


@pytest.fixture
def install(make_checkout, tmp_path):
    checkout = make_checkout()
    (tmp_path / "bin").mkdir()

    def run(installed, apt_status=0, status=0):
        for name, script in {
            "dpkg-query": f"printf 'installed %s\\n' {installed}; echo config-files xz-utils",
            "sudo": 'exec "$@"',
            "apt-get": f'echo "$@" >>{tmp_path}/calls; echo "E: no space"; exit {apt_status}',
        }.items():
            (tmp_path / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
            (tmp_path / "bin" / name).chmod(0o755)
        (tmp_path / "calls").touch()
        output = checkout.run("scripts/install-packages", status=status, TMPDIR=str(tmp_path),
                              PATH=f"{tmp_path}/bin:{checkout.env['PATH']}")
        return output, (tmp_path / "calls").read_text()
    return run


def test_only_missing_packages_are_installed(install):
    assert install("git python3 xz-utils debian-archive-keyring") == ("", "")
    assert install("git debian-archive-keyring")[1].endswith("recommends python3 xz-utils\n")


def test_a_failure_shows_why_and_what_to_run(install):
    output, _ = install("git python3 debian-archive-keyring", apt_status=100, status=2)
    assert "E: no space" in output and "apt-get install xz-utils" in output
