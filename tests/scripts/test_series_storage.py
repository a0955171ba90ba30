# SPDX-License-Identifier: GPL-2.0
"""What scripts/series stores and assembles."""

import random
import re

import pytest


def history(checkout):
    return checkout.git("log", "--format=%T %B", "base..")


def test_new_files_are_real_files_in_their_final_state(checkout):
    assert (checkout.root / "drivers/new.c").read_text().endswith("last\nmore\n")
    assert "add-new.patch\n\tdrivers/new.c\nextend-new.patch\n" in \
        (checkout.root / "patches/series").read_text()
    patch = (checkout.root / "patches/add-new.patch").read_text()
    assert "+hook" in patch and "middle" not in patch
    assert not re.search(r"^index |[0-9a-f]{40}", patch, re.MULTILINE)


@pytest.mark.parametrize("seed", range(4))
def test_any_series_survives_a_round_trip(checkout, seed):
    rng = random.Random(seed)
    lines = ["a\n", "b\n", "\n", "-- \n", "---\n", "crlf\r\n", "\udce9 latin-1\n", "é \t\n",
             "diff --git a/x b/x\n", "index 12..34\n"]
    names = ["core.c", "other.c", "drivers/new.c", "drivers/a b.c", "drivers/ü.c", "lib/[x].c"]
    for number in range(6):
        checkout.commit(f"Change {number}", {
            name: "".join(rng.choices(lines, k=rng.randrange(12))) + f"{number}"
            + rng.choice(["", "\n"]) for name in rng.sample(names, 2)})
    (checkout.tree / "drivers/new.c").chmod(0o755)
    checkout.commit("Make it executable", {})
    expected = history(checkout)

    checkout.series("save")
    stored = checkout.stored()
    checkout.reassemble()
    assert history(checkout) == expected
    checkout.series("save")
    assert checkout.stored() == stored


def test_unchanged_files_keep_their_times(checkout):
    def times(folder, *names):
        return [(folder / name).stat().st_mtime_ns for name in names]

    before = times(checkout.tree, "core.c", "other.c")
    path = checkout.root / "drivers/new.c"
    path.write_text(path.read_text().replace("first", "edited"))
    checkout.series("assemble", "linux")
    assert (checkout.tree / "drivers/new.c").read_text().startswith("edited")
    assert times(checkout.tree, "core.c", "other.c") == before

    before = times(checkout.root, "drivers/new.c", "patches/add-new.patch")
    checkout.commit("More", {"other.c": "more\n"})
    checkout.series("save")
    assert times(checkout.root, "drivers/new.c", "patches/add-new.patch") == before


def test_dropped_patches_take_their_files_along(checkout):
    checkout.git("reset", "--hard", "base")
    checkout.series("save")
    assert not (checkout.root / "drivers/new.c").exists()
    assert not list(checkout.root.glob("patches/*.patch"))


def test_patches_keep_their_groups(checkout):
    checkout.put_in_groups(one="add-new", two="extend-new")
    checkout.git("commit", "--amend", "-m", "Reworded")
    checkout.commit("Later", {"other.c": "later\n"})
    checkout.series("save")
    assert (checkout.root / "patches/series").read_text().endswith(
        "[one]\nadd-new.patch\n\tdrivers/new.c\n\n[two]\nreworded.patch\nlater.patch\n")
    assert {f"{path.parent.name}/{path.stem}"
            for path in checkout.root.glob("patches/**/*.patch")} == \
        {"one/add-new", "two/reworded", "two/later"}


def test_a_path_with_spaces_and_a_peculiar_git_configuration(make_checkout, tmp_path):
    checkout = make_checkout("my résumé: 100%")
    with (tmp_path / ".gitconfig").open("a") as config:
        config.write("[diff]\nnoprefix = true\n[color]\nui = always\n[core]\nautocrlf = true\n")
    checkout.series("assemble", "linux", LC_ALL="C")
    assert " " not in str(checkout.tree.resolve())
    checkout.commit("Edit", {"other.c": "edited\n"})
    checkout.series("save", LC_ALL="C")
    assert "--- a/other.c\n" in (checkout.root / "patches/edit.patch").read_text()
