# SPDX-License-Identifier: GPL-2.0
"""The mails of make export."""

import re
import shutil

import pytest


@pytest.fixture
def export(checkout, tmp_path):
    """export(): the mails. checkout.tree is then a tree of the user's own, at the base."""
    checkout.git("commit", "--amend", "-m", "Extend new\n\nWhy é.\n---\nFor reviewers only.")
    checkout.series("save")
    checkout.put_in_groups(one="add-new", two="extend-new")
    assert "one/cover-letter" in checkout.series("export", status=2)
    for group in ("one", "two"):
        (checkout.root / f"patches/{group}/cover-letter").write_text(f"About {group}\n\nText.\n")
    (checkout.root / "patches/groups").write_text("[needs]\ntwo = one\n")
    checkout.tree = shutil.copytree(checkout.tree, tmp_path / "theirs")
    checkout.git("checkout", "--detach", "base")

    def export(*settings):
        output = checkout.run("make", "export", *settings)
        return sorted((checkout.root / "build/export").iterdir()), output

    return export


@pytest.mark.parametrize("has_base", [True, False])
def test_they_apply_with_git_am(checkout, export, has_base):
    if not has_base:
        checkout.lose_the_base()
    mails, output = export()
    assert ("no 'index' lines" in output and "kernel.org" in output) != has_base
    assert [re.search("Subject: (.*)", mail.read_text())[1] for mail in mails] == [
        "[PATCH 0/1] About one", "[PATCH 1/1] Add new",
        "[PATCH 0/1] About two", "[PATCH 1/1] Extend new"]
    assert "needs nothing else" in mails[0].read_text()
    assert "\n- About one\n" in mails[2].read_text()
    assert "For reviewers only." in mails[3].read_text()

    checkout.git("am", *mails[1::2])
    assert checkout.git("log", "--format=%T", "base..") == \
        checkout.git("log", "--format=%T", "base..series")
    assert checkout.git("log", "-1", "--format=%an %B") == "Tester Extend new\n\nWhy é."
    assert int(checkout.git("log", "-1", "--format=%at")) > 0


def test_they_merge_three_ways(checkout, export):
    patches = export()[0][1::2]
    core = checkout.tree / "core.c"
    checkout.commit("Theirs", {"core.c": core.read_text().replace("line 18", "nearby")})
    checkout.git("apply", "--check", patches[0], status=1)
    checkout.git("am", "-3", *patches)
    assert "nearby\nline 19\nhook\n" in core.read_text()


def test_one_group(checkout, export):
    assert [mail.name for mail in export("GROUP=two")[0]] == \
        ["0002-0-cover-letter-two.txt", "0002-extend-new.patch"]
    assert "Choose from: one, two" in checkout.run("make", "export", "GROUP=three", status=2)


def test_unsaved_commits_stay_out(checkout, export):
    checkout.tree = checkout.root / "build/linux"
    checkout.commit("Unsaved", {"other.c": "mine\n"})
    assert not any("mine" in mail.read_text() for mail in export()[0])
