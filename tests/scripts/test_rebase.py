# SPDX-License-Identifier: GPL-2.0
"""make rebase merges three ways, and needs the old base only for that."""

import shutil

import pytest


@pytest.fixture
def newer(checkout):
    """newer(old text, new text): a tarball in which core.c has that change."""
    core = checkout.git("show", "base:core.c") + "\n"
    return lambda old, new: str(checkout.tarball({"core.c": core.replace(old, new)}, "linux-2.tar"))


def test_without_the_old_base(checkout, newer):
    tarball = newer("line 0\n", "added\nline 0\n")
    checkout.lose_the_base()

    checkout.series("rebase", "2", LINUX_SRC=tarball)
    assert "version = 2\ntarball = linux-2.tar\n" in (checkout.root / "patches/base").read_text()
    checkout.reassemble()
    core = (checkout.tree / "core.c").read_text()
    assert core.startswith("added\n") and "hook" in core


def test_a_merge_without_the_old_base_says_where_to_get_it(checkout, newer):
    tarball, stored = newer("line 18", "nearby"), checkout.stored()
    old = shutil.copy(checkout.downloads / "linux.tar", checkout.root.parent)
    checkout.lose_the_base()
    message = checkout.series("rebase", "2", LINUX_SRC=tarball, status=2)
    assert "needs the old base" in message and "kernel.org" in message and "make tree" in message
    assert checkout.stored() == stored

    checkout.series("assemble", "linux", LINUX_SRC=old)
    checkout.series("rebase", "2", LINUX_SRC=tarball)
    assert "nearby\nline 19\nhook\n" in (checkout.tree / "core.c").read_text()


@pytest.mark.parametrize("assembled", [True, False])
def test_a_change_in_the_context_of_a_patch_is_merged(checkout, newer, assembled):
    checkout.git("commit", "--amend", "-m", "Extend new\n\nWhy.\n---\nFor reviewers.")
    checkout.series("save")
    tarball = newer("line 18", "nearby")
    if not assembled:
        shutil.rmtree(checkout.tree)
    checkout.series("rebase", "2", LINUX_SRC=tarball)
    assert " nearby\n line 19\n-line 20\n" in (checkout.root / "patches/add-new.patch").read_text()
    assert "For reviewers." in (checkout.root / "patches/extend-new.patch").read_text()
    checkout.series("status")


def test_a_patch_that_the_new_base_has_is_dropped(checkout, newer):
    checkout.commit("Taken", {"core.c": (checkout.tree / "core.c").read_text()
                              .replace("line 30", "taken")})
    checkout.series("save")
    assert "Nothing is left of taken.patch" in \
        checkout.series("rebase", "2", LINUX_SRC=newer("line 30", "taken"))
    assert not (checkout.root / "patches/taken.patch").exists()


@pytest.mark.parametrize("with_git", [False, True])
def test_a_conflict_waits_for_the_user(checkout, newer, with_git):
    stored, core = checkout.stored(), checkout.tree / "core.c"
    message = checkout.series("rebase", "2", LINUX_SRC=newer("line 20", "moved on"), status=2)
    assert "'Add new' conflicts" in message and "core.c" in message
    assert "UU core.c" in checkout.git("status", "--short")
    assert "<<<<<<< HEAD\nmoved on\n=======\nhook\n" in core.read_text()
    assert not list(checkout.tree.rglob("*.rej"))
    assert "core.c" in checkout.series("rebase", status=2)
    assert "under way" in checkout.series("save", status=2)
    assert checkout.stored() == stored

    checkout.git("add", "core.c")
    assert "still conflict markers in core.c" in checkout.series("rebase", status=2)
    core.write_text(checkout.git("show", "REBASE_HEAD:core.c") + "\n")
    checkout.git("add", "core.c")
    if with_git:
        checkout.git("rebase", "--continue", GIT_EDITOR="true")
    checkout.series("rebase")
    patch = (checkout.root / "patches/add-new.patch").read_text()
    assert "-moved on\n+hook\n" in patch and "Conflicts" not in patch
    assert checkout.git("log", "--format=%s", "base..") == "Extend new\nAdd new"
    assert (checkout.root / "drivers/new.c").read_text().endswith("last\nmore\n")
    checkout.series("status")


def test_giving_up_with_git_stores_nothing(checkout, newer):
    stored = checkout.stored()
    checkout.series("rebase", "2", LINUX_SRC=newer("line 20", "moved on"), status=2)
    checkout.git("rebase", "--abort")
    assert "given up" in checkout.series("rebase", status=2)
    assert checkout.stored() == stored
    checkout.series("status")


def test_giving_up(checkout, newer):
    before = checkout.git("rev-parse", "base", "HEAD"), checkout.stored()
    checkout.series("rebase", "2", LINUX_SRC=newer("line 20", "moved on"), status=2)
    checkout.series("rebase", "--abort")
    assert (checkout.git("rev-parse", "base", "HEAD"), checkout.stored()) == before
    checkout.series("status")


def test_unsaved_work_is_kept(checkout, newer):
    checkout.commit("Unsaved", {"other.c": "mine\n"})
    assert "Unsaved" in checkout.series("rebase", "2", LINUX_SRC=newer("", ""), status=2)
    assert (checkout.tree / "other.c").read_text() == "mine\n"
    assert "VERSION=" in checkout.series("rebase", status=2)
