# SPDX-License-Identifier: GPL-2.0
"""A checkout of scripts/ alone, whose upstream projects are a few lines long."""

import hashlib
import os
import shutil
import subprocess
import tarfile

import pytest
from helpers.commands import ROOT

UPSTREAM = {"core.c": "".join(f"line {n}\n" for n in range(40)), "other.c": "other\n"}


class Checkout:
    def __init__(self, folder, name="checkout"):
        self.root = folder / name
        self.tree = self.root / "build/linux"
        self.downloads = folder / "cache/perf-lossless/downloads"
        self.env = {"PATH": os.environ["PATH"], "HOME": str(folder),
                    "XDG_CACHE_HOME": str(folder / "cache"), "DEBIAN_MIRROR": f"file:{folder}/none"}
        (folder / ".gitconfig").write_text("[user]\nname = Tester\nemail = tester@example.org\n")
        shutil.copytree(ROOT / "scripts", self.root / "scripts")
        shutil.copy(ROOT / "Makefile", self.root)
        for project, home in (("linux", self.root), ("qemu", self.root / "board")):
            (home / "patches").mkdir(parents=True)
            (home / "patches/series").touch()
            self.pin(UPSTREAM, project, home)

    def tarball(self, files, name):
        source = self.downloads / f"{name}.d"
        source.mkdir(parents=True, exist_ok=True)
        for path, text in files.items():
            (source / path).write_text(text)
        with tarfile.open(self.downloads / name, "w") as archive:
            archive.add(source, "source-1")
        return self.downloads / name

    def pin(self, files, project="linux", home=None):
        tarball = self.tarball(files, f"{project}.tar")
        ((home or self.root) / "patches/base").write_text(
            f"[{project}]\nsuite = none\nversion = 1\ntarball = {tarball.name}\n"
            f"sha256 = {hashlib.sha256(tarball.read_bytes()).hexdigest()}\n")

    def run(self, *command, status=0, cwd=None, **env):
        result = subprocess.run(command, cwd=cwd or self.root, env={**self.env, **env}, text=True,
                                stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace")
        assert result.returncode == status, result.stdout
        assert "Traceback" not in result.stdout
        return result.stdout

    def series(self, *arguments, **options):
        return self.run("scripts/series", *arguments, **options)

    def git(self, *arguments, **options):
        return self.run("git", *arguments, cwd=self.tree, **options).strip()

    def commit(self, subject, files):
        for path, content in files.items():
            (self.tree / path).parent.mkdir(parents=True, exist_ok=True)
            (self.tree / path).write_bytes(os.fsencode(content))
        self.git("add", "--all")
        self.git("commit", "-m", f"{subject}\n\nWhy.\n\nAssisted-by: LLM")

    def stored(self):
        return {path: path.read_bytes() for path in self.root.rglob("*") if path.is_file()
                and path.relative_to(self.root).parts[0] not in ("build", "scripts")}

    def put_in_groups(self, **first_patch):
        """put_in_groups(one="add-new", ...): start each group at that patch."""
        patches, lines, group = self.root / "patches", [], ""
        for line in (patches / "series").read_text().splitlines(keepends=True):
            name = line.strip()
            for start in (key for key, stem in first_patch.items() if name == f"{stem}.patch"):
                group = start
                (patches / group).mkdir()
                lines.append(f"[{group}]\n")
            if name.endswith(".patch"):
                (patches / name).rename(patches / group / name)
            lines.append(line)
        (patches / "series").write_text("".join(lines))

    def lose_the_base(self):
        shutil.rmtree(self.root / "build")
        shutil.rmtree(self.downloads.parent / "base")
        (self.downloads / "linux.tar").unlink()

    def reassemble(self):
        shutil.rmtree(self.tree)
        self.series("assemble", "linux")


@pytest.fixture
def make_checkout(tmp_path):
    return lambda name="checkout": Checkout(tmp_path, name)


@pytest.fixture
def checkout(make_checkout):
    """Two saved patches: one adds a file and edits another, the next edits the new file."""
    checkout = make_checkout()
    checkout.series("assemble", "linux")
    checkout.commit("Add new", {"drivers/new.c": "first\n" + "middle\n" * 10 + "last\n",
                                "core.c": UPSTREAM["core.c"].replace("line 20\n", "hook\n")})
    checkout.commit("Extend new", {"drivers/new.c": "first\n" + "middle\n" * 10 + "last\nmore\n"})
    checkout.series("save")
    return checkout
