# SPDX-License-Identifier: GPL-2.0
"""scripts/series never discards work, on either side."""

import pytest


def edit_stored_file(checkout):
    path = checkout.root / "drivers/new.c"
    path.write_text(path.read_text().replace("first", "stored edit"))
    return path


def stop_in_rebase(checkout):
    checkout.git("rebase", "--exec", "false", "base", status=1)


def commit_on_detached_head(checkout):
    checkout.git("checkout", "--detach")
    checkout.commit("Detached", {"other.c": "mine\n"})


UNSAVED_WORK = {
    "edit": lambda checkout: (checkout.tree / "other.c").write_text("mine\n"),
    "untracked": lambda checkout: (checkout.tree / "notes.txt").write_text("mine\n"),
    "commit": lambda checkout: checkout.commit("Mine", {"other.c": "mine\n"}),
    "reword": lambda checkout: checkout.git("commit", "--amend", "-m", "Extend new\n\nBetter."),
    "drop": lambda checkout: checkout.git("reset", "--hard", "HEAD^"),
    "rebase": stop_in_rebase,
    "detached": commit_on_detached_head,
}


def state(checkout):
    return checkout.git("rev-parse", "HEAD"), checkout.git("status"), checkout.git("diff")


@pytest.mark.parametrize("work", UNSAVED_WORK)
def test_unsaved_work_is_reported_and_kept(checkout, work):
    assert checkout.series("status") == ""
    UNSAVED_WORK[work](checkout)
    before = state(checkout)
    assert "build/linux" in checkout.series("status", status=1)

    checkout.series("assemble", "linux")
    assert state(checkout) == before

    edit_stored_file(checkout)
    stored = checkout.stored()
    assert "unsaved work" in checkout.series("assemble", "linux", status=2)
    checkout.series("save", status=2)
    assert (state(checkout), checkout.stored()) == (before, stored)


def test_a_stash_is_unsaved(checkout):
    UNSAVED_WORK["edit"](checkout)
    checkout.git("stash")
    assert "stashed" in checkout.series("status", status=1)


def test_save_does_not_undo_an_edit_to_a_stored_file(checkout):
    path = edit_stored_file(checkout)
    checkout.series("save")
    assert "stored edit" in path.read_text()
    checkout.series("assemble", "linux")
    assert (checkout.tree / "drivers/new.c").read_text() == path.read_text()


def test_the_advice_for_a_conflict_keeps_both_sides(checkout):
    UNSAVED_WORK["commit"](checkout)
    mine = checkout.git("rev-parse", "--short", "HEAD")
    path = edit_stored_file(checkout)
    assert "assemble --set-aside linux" in checkout.series("save", status=2)
    checkout.series("assemble", "--set-aside", "linux")
    checkout.git("cherry-pick", f"unsaved-{mine}")
    checkout.series("save")
    assert "stored edit" in path.read_text()
    assert "+mine" in (checkout.root / "patches/mine.patch").read_text()


def test_an_ignored_file_is_not_overwritten(checkout):
    (checkout.tree / ".git/info").mkdir(exist_ok=True)
    (checkout.tree / ".git/info/exclude").write_text("scratch.c\n")
    (checkout.tree / "scratch.c").write_text("mine\n")
    (checkout.root / "scratch.c").write_text("theirs\n")
    with (checkout.root / "patches/series").open("a") as series:
        series.write("\tscratch.c\n")
    assert "scratch.c" in checkout.series("assemble", "linux", status=2)
    assert (checkout.tree / "scratch.c").read_text() == "mine\n"


@pytest.mark.parametrize("subject, files, complaint", [
    ("Add a makefile", {"Makefile": "all:\n"}, "would overwrite"),
    ("Add a script", {"scripts/tool": "x\n"}, "cannot add scripts/tool"),
    ("fixup! Add new", {"other.c": "x\n"}, "autosquash"),
    ("Add new", {"other.c": "x\n"}, "Reword one"),
    ("Go binary", {"other.c": "\0"}, "binary"),
])
def test_what_cannot_be_stored_changes_nothing(checkout, subject, files, complaint):
    stored = checkout.stored()
    checkout.commit(subject, files)
    assert complaint in checkout.series("save", status=2)
    assert checkout.stored() == stored
    checkout.series("status", status=1)


def test_make_clean_keeps_the_trees(checkout):
    UNSAVED_WORK["commit"](checkout)
    (checkout.root / "build/obj").mkdir()
    checkout.run("make", "clean")
    assert not (checkout.root / "build/obj").exists()
    assert (checkout.tree / "other.c").read_text() == "mine\n"
