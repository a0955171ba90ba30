# SPDX-License-Identifier: GPL-2.0
"""Getting the upstream source, and what is said when that goes wrong."""

import shutil


def test_a_wrong_checksum_says_what_to_do(make_checkout):
    checkout = make_checkout()
    with (checkout.downloads / "linux.tar").open("ab") as tarball:
        tarball.write(b"\0")
    message = checkout.series("assemble", "linux", status=2)
    assert "wrong checksum" in message and "Delete the file" in message and "LINUX_SRC" in message
    assert not checkout.tree.exists()


def test_a_missing_tarball_says_where_to_get_one(checkout):
    checkout.lose_the_base()
    for command in (["assemble", "linux"], ["rebase", "2"]):
        message = checkout.series(*command, status=2)
        assert "kernel.org" in message and "set LINUX_SRC" in message


def test_a_patch_that_does_not_apply_leaves_the_tree_alone(checkout):
    head = checkout.git("rev-parse", "HEAD")
    patch = checkout.root / "patches/add-new.patch"
    patch.write_text(patch.read_text().replace(" line 17\n", " stale\n"))
    message = checkout.series("assemble", "linux", status=2)
    assert "add-new.patch does not apply" in message and "make save" in message
    assert (checkout.git("rev-parse", "HEAD"), checkout.git("status", "--short")) == (head, "")


def test_saving_a_tree_that_never_assembled_keeps_the_patches(checkout):
    shutil.rmtree(checkout.tree)
    patch = checkout.root / "patches/add-new.patch"
    patch.write_text(patch.read_text().replace(" line 17\n", " stale\n"))
    checkout.series("assemble", "linux", status=2)
    stored = checkout.stored()
    checkout.series("save")
    assert checkout.stored() == stored


def test_a_missing_file_is_named(checkout):
    (checkout.root / "drivers/new.c").unlink()
    assert "lists drivers/new.c, which does not exist" in checkout.series("assemble", status=2)


def test_a_patch_outside_its_group_is_told_where_to_go(checkout):
    checkout.put_in_groups(one="add-new")
    (checkout.root / "patches/one/add-new.patch").rename(checkout.root / "patches/add-new.patch")
    assert "lists patches/one/add-new.patch, which does not exist. Put it there" in \
        checkout.series("assemble", status=2)


def test_the_users_own_tarball_stays_in_use(checkout):
    own = checkout.tarball({"core.c": checkout.git("show", "base:core.c") + "\n",
                            "other.c": "own\n"}, "my own.tar")
    assert "LINUX_SRC names it" in checkout.series("assemble", "linux", LINUX_SRC=str(own))
    checkout.series("assemble", "linux")
    assert (checkout.tree / "other.c").read_text() == "own\n"
    assert "hook" in (checkout.tree / "core.c").read_text()
    assert "not a file" in checkout.series("assemble", status=2, LINUX_SRC="nowhere")


def test_a_new_pin_moves_the_base(checkout):
    checkout.pin({"core.c": checkout.git("show", "base:core.c") + "\n", "other.c": "newer\n"})
    checkout.series("assemble", "linux")
    assert checkout.git("show", "base:other.c") == "newer"
    assert checkout.git("rev-list", "--count", "base..") == "2"


def test_an_interrupted_import_is_redone(make_checkout, tmp_path):
    checkout = make_checkout()
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/tar").write_text(
        f'#!/bin/sh\n{shutil.which("tar")} "$@" --exclude=other.c\nkill -KILL $PPID\n')
    (tmp_path / "bin/tar").chmod(0o755)
    checkout.series("assemble", "linux", status=-9, PATH=f"{tmp_path}/bin:{checkout.env['PATH']}")
    checkout.series("assemble", "linux")
    assert (checkout.tree / "other.c").exists()


def test_a_failed_step_shows_the_end_of_its_log(make_checkout, tmp_path):
    (tmp_path / "junk.tar").write_text("not an archive " * 100)
    message = make_checkout().series("assemble", status=2, LINUX_SRC=str(tmp_path / "junk.tar"))
    assert "build/logs/unpacking-linux.log" in message and "    tar: " in message
