# SPDX-License-Identifier: GPL-2.0
"""make apply changes the user's tree wholly or not at all."""

import pytest

MAKEFILE = "VERSION = 7\nPATCHLEVEL = 3\nSUBLEVEL = 1\n"


class Theirs:
    def __init__(self, checkout):
        self.checkout, self.path = checkout, checkout.root.parent / "their $(tree)"
        self.path.mkdir()
        self.git("init")
        self.commit({"Makefile": MAKEFILE, "core.c": checkout.git("show", "base:core.c") + "\n"})

    def git(self, *arguments):
        return self.checkout.run("git", *arguments, cwd=self.path)

    def commit(self, files):
        for name, text in files.items():
            (self.path / name).write_text(text)
        self.git("add", "--all")
        self.git("commit", "-m", "Theirs")

    def apply(self, *settings, status=0):
        return self.checkout.run("make", "apply", f"LINUX={self.path}", *settings, status=status)

    def relate(self, text):
        (self.checkout.root / "patches/groups").write_text(text)

    def state(self):
        return (self.git("for-each-ref"), self.git("status", "--short"),
                {path: path.read_bytes() for path in self.path.rglob("*.c")})

    def refuses(self, *settings):
        before = self.state()
        message = self.apply(*settings, status=2)
        assert self.state() == before
        return message


@pytest.fixture
def theirs(checkout):
    base = checkout.root / "patches/base"
    base.write_text(base.read_text().replace("version = 1", "version = 7.3.8-1"))
    checkout.put_in_groups(one="add-new", two="extend-new")
    return Theirs(checkout)


def test_the_whole_series(theirs):
    theirs.apply()
    assert theirs.git("log", "--format=%an: %s") == \
        "Tester: Extend new\nTester: Add new\nTester: Theirs\n"
    assert (theirs.path / "drivers/new.c").read_text().endswith("last\nmore\n")
    assert theirs.git("status", "--short") == ""
    assert "already has" in theirs.refuses()


def test_one_group_at_a_time(theirs):
    assert "extend-new.patch conflicts" in theirs.refuses("GROUP=two")
    assert "Choose from: one, two" in theirs.refuses("GROUP=three")
    theirs.apply("GROUP=one")
    assert (theirs.path / "drivers/new.c").read_text().endswith("last\n")
    theirs.apply("GROUP=two")
    assert (theirs.path / "drivers/new.c").read_text().endswith("more\n")


@pytest.mark.parametrize("first", [[], ["GROUP=one"]])
def test_a_feature_brings_what_it_needs_and_the_tree_lacks(theirs, first):
    theirs.relate("[needs]\ntwo = one\n[features]\nboth = two\n")
    for setting in first:
        theirs.apply(setting)
    theirs.apply("GROUP=both")
    assert theirs.git("log", "--format=%s") == "Extend new\nAdd new\nTheirs\n"
    assert "already has both" in theirs.refuses("GROUP=both")


def test_an_extra_waits_for_what_it_needs(checkout, theirs):
    checkout.commit("Apart", {"drivers/apart.c": "apart\n"})
    checkout.series("save")
    patches = checkout.root / "patches"
    (patches / "three").mkdir()
    (patches / "two/apart.patch").rename(patches / "three/apart.patch")
    (patches / "series").write_text(
        (patches / "series").read_text().replace("apart.patch", "[three]\napart.patch"))
    theirs.relate("[needs]\ntwo = one\n[features]\nsome = three\n[extras]\nsome = two\n")

    assert "Leaving out two, which needs one" in theirs.apply("GROUP=some")
    theirs.apply("GROUP=one")
    theirs.apply("GROUP=some")
    assert theirs.git("log", "--format=%s") == "Extend new\nAdd new\nApart\nTheirs\n"


def test_a_reverted_patch_is_applied_again(theirs):
    theirs.apply()
    theirs.git("revert", "--no-edit", "HEAD")
    assert "Applied 1 patches" in theirs.apply()
    assert "already has" in theirs.refuses()


def test_a_relation_with_an_unknown_group(theirs):
    theirs.relate("[needs]\ntwo = on\n")
    assert "patches/groups names on, which" in theirs.refuses("GROUP=two")


def test_a_backport_is_for_its_release_alone(checkout, theirs):
    theirs.commit({"core.c": (theirs.path / "core.c").read_text().replace("line 20", "older")})
    backport = checkout.root / "patches/7.3.2/add-new.diff"
    backport.parent.mkdir()
    backport.write_text("--- a/add-new.patch\n+++ b/add-new.patch\n@@ -7,3 +7,3 @@\n"
                        "  line 19\n--line 20\n+-older\n +hook\n")
    assert "add-new.patch conflicts" in theirs.refuses()

    theirs.commit({"Makefile": MAKEFILE.replace("= 1", "= 2")})
    fitting = backport.read_text()
    backport.write_text(fitting.replace("line 19", "stale"))
    assert "add-new.diff no longer fits" in theirs.refuses()
    backport.write_text(fitting)
    theirs.apply()
    assert "line 19\nhook\nline 21\n" in (theirs.path / "core.c").read_text()


def test_a_dirty_tree(theirs):
    (theirs.path / "core.c").write_text("unsaved\n")
    assert "uncommitted changes" in theirs.refuses()


def test_an_untracked_file_in_the_way(theirs):
    (theirs.path / "drivers").mkdir()
    (theirs.path / "drivers/new.c").write_text("unsaved\n")
    assert "drivers/new.c" in theirs.refuses()


def test_another_version(theirs):
    theirs.commit({"Makefile": MAKEFILE.replace("= 3", "= 4")})
    assert "is Linux 7.4, and the series is for 7.3.y" in theirs.refuses()


def test_a_conflict(theirs):
    theirs.commit({"core.c": "changed\n"})
    message = theirs.refuses()
    assert "add-new.patch conflicts" in message and "core.c" in message


def test_no_tree(checkout):
    assert "make apply LINUX=dir" in checkout.run("make", "apply", status=2)
    assert "not the top of a git tree" in checkout.run("make", "apply", "LINUX=nowhere", status=2)
