# SPDX-License-Identifier: GPL-2.0
"""A series as this repository stores it: patches, their order, and the files that they add."""

import dataclasses
import glob
import re
import tempfile
from pathlib import Path

from . import paths, steps
from .failure import Failure
from .git import decode, encode, git
from .upstream import Pin


@dataclasses.dataclass(frozen=True)
class NewFile:
    content: str
    executable: bool


@dataclasses.dataclass
class Patch:
    name: str
    message: str
    hunks: str
    added: list[str]
    group: str = ""

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0]

    @property
    def text(self) -> str:
        return f"Subject: {self.message}\n{self.hunks}" if self.hunks else \
            f"Subject: {self.message}"


@dataclasses.dataclass
class Series:
    patches: list[Patch]
    # Each added file as the last patch leaves it.
    files: dict[str, NewFile]

    def digest(self) -> str:
        """Covers what decides the commits, so not the names of patches or groups."""
        return steps.digest([(patch.text, sorted(patch.added)) for patch in self.patches],
                            sorted(self.files.items()))

    def whole_diffs(self) -> list[str]:
        """Each patch's hunks, plus the first version of every file that it adds."""
        diffs = []
        with tempfile.TemporaryDirectory() as name:
            scratch = Path(name)
            git(scratch, "init", "--template=")
            for path, file in self.files.items():
                blob = git(scratch, "hash-object", "-w", "--stdin", stdin=file.content).strip()
                git(scratch, "update-index", "--add", "--cacheinfo",
                    "100755" if file.executable else "100644", blob, path)
            for patch in reversed(self.patches):
                if patch.hunks and self.files:
                    try:
                        git(scratch, "apply", "--cached", "--reverse", stdin=patch.hunks,
                            *(f"--include={glob.escape(path)}" for path in self.files))
                    except Failure as error:
                        raise Failure(f"{patch.name} no longer fits a file that an earlier patch "
                                      f"adds. Undo the edit to that file, and make it in the "
                                      f"tree under build/ instead.\n{error}") from error
                creations = git(scratch, "--literal-pathspecs", "diff", "--cached", "--",
                                *patch.added) if patch.added else ""
                diffs.append("".join(sorted(split_by_file(patch.hunks + creations))))
        return diffs[::-1]


def split_by_file(diff: str) -> list[str]:
    return re.split(r"^(?=diff --git )", diff, flags=re.MULTILINE)[1:]


@dataclasses.dataclass(frozen=True)
class Project:
    """An upstream project that we patch."""
    name: str
    # Holds patches/, and the added files at their in-tree paths.
    home: Path
    # The top-level names there that belong to this repository.
    reserved: tuple[str, ...]

    @property
    def patch_dir(self) -> Path:
        return self.home / "patches"

    def path_of(self, patch: Patch) -> Path:
        return self.patch_dir / patch.group / patch.name

    def cover_letter(self, group: str) -> Path:
        return self.patch_dir / group / "cover-letter"

    def pin(self) -> Pin:
        return Pin.read(self.patch_dir / "base", self.name)

    def read(self) -> Series:
        series, group = Series([], {}), ""
        order = self.patch_dir / "series"
        for number, line in enumerate(decode(order.read_bytes()).splitlines(), 1):
            entry = line.strip()
            try:
                if not entry or entry.startswith("#"):
                    continue
                if entry.startswith("["):
                    group = entry.strip("[]")
                elif line[0].isspace() and series.patches:
                    file = self._home_of(entry)
                    series.files[entry] = NewFile(decode(file.read_bytes()),
                                                  bool(file.stat().st_mode & 0o100))
                    series.patches[-1].added.append(entry)
                else:
                    series.patches.append(self._read_patch(entry, group))
            except FileNotFoundError as error:
                missing = Path(error.filename).relative_to(self.home)
                raise Failure(f"{order}:{number} lists {missing}, which does not exist. "
                              "Put it there, or remove the line.") from error
        return series

    def _read_patch(self, name: str, group: str) -> Patch:
        path = self.patch_dir / group / name
        text = decode(path.read_bytes())
        if not text.startswith("Subject: "):
            raise Failure(f"{path} does not start with 'Subject: '. Apply it "
                          f"in build/{self.name} with git, then run 'make save'.")
        message, separator, rest = text.removeprefix("Subject: ").partition("\ndiff --git ")
        return Patch(name, message, separator[1:] + rest, [], group)

    def _home_of(self, path: str) -> Path:
        parts = Path(path).parts
        if parts[0] in (*self.reserved, "/") or ".." in parts:
            raise Failure(f"a patch cannot add {path}: {self.home / parts[0]} is not for "
                          f"{self.name}'s files. Give the file another place.")
        return self.home / path

    def _contents(self, series: Series) -> dict[Path, NewFile]:
        contents = {self._home_of(path): file for path, file in series.files.items()}
        for patch in series.patches:
            contents[self.path_of(patch)] = NewFile(patch.text, False)
        return contents

    def write(self, series: Series) -> None:
        old, new = self._contents(self.read()), self._contents(series)
        for path, file in new.items():
            if path not in old and path.exists() and path.read_bytes() != encode(file.content):
                raise Failure(f"saving would overwrite {path}, which is not part of the series. "
                              "Move it away first.")
        for path, file in new.items():
            if old.get(path) != file:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(encode(file.content))
                path.chmod(0o755 if file.executable else 0o644)

        lines, group = ["# Patches in order, each above the files that it adds."], ""
        for patch in series.patches:
            if patch.group != group:
                group = patch.group
                lines += ["", f"[{group}]"]
            lines += [patch.name, *(f"\t{path}" for path in patch.added)]
        (self.patch_dir / "series").write_bytes(encode("\n".join(lines) + "\n"))
        for path in old.keys() - new.keys():
            path.unlink()


LINUX = Project("linux", paths.ROOT,
                (".ci", ".git", "board", "build", "docs", "patches", "scripts", "tests"))
QEMU = Project("qemu", paths.ROOT / "board", ("guest", "patches"))
PROJECTS = {project.name: project for project in (LINUX, QEMU)}
