# SPDX-License-Identifier: GPL-2.0
"""Pinned upstream sources: their tarballs, and each one imported into git."""

import configparser
import dataclasses
import hashlib
import os
import re
import shutil
import tempfile
from pathlib import Path
from typing import Optional

from . import debian, paths, steps
from .failure import Failure
from .git import SETTINGS, git

_DOWNLOADS = paths.CACHE / "downloads"
_RELEASES = {"linux": "https://www.kernel.org/pub/linux/kernel/",
             "qemu": "https://download.qemu.org/"}


class MissingTarball(Failure):
    """Its text says where to get one."""


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@dataclasses.dataclass(frozen=True)
class Pin:
    """A Debian source package's orig tarball."""
    package: str
    suite: str
    version: str
    tarball: str
    sha256: str
    # Once the suite has dropped the version, take one that starts like this.
    successor: str = ""

    @staticmethod
    def read(path: Path, section: str) -> "Pin":
        parser = configparser.ConfigParser()
        try:
            parser.read_string(path.read_text(), str(path))
            return Pin(section, **parser[section])
        except (configparser.Error, KeyError, TypeError) as error:
            raise Failure(f"{path} needs a [{section}] section with suite, version, tarball "
                          f"and sha256: {error}") from error

    def write(self, path: Path) -> None:
        values = dataclasses.asdict(self)
        path.write_text(f"[{values.pop('package')}]\n" + "".join(
            f"{name} = {value}\n" for name, value in values.items() if value))

    def moved_to(self, release: str) -> "Pin":
        """The pin for another release: the user's own tarball, or the one in the same suite."""
        tarball, version = self.own_tarball(), release
        if not tarball:
            try:
                version = self._version_of(release)
                with steps.locked(_DOWNLOADS / ".lock"):
                    tarball = self._fetch(version)
            except Failure as error:
                raise self._missing(release, error) from error
        return dataclasses.replace(self, version=version, tarball=tarball.name,
                                   sha256=_sha256(tarball))

    def _version_of(self, release: str) -> str:
        versions = debian.source_versions(self.package, self.suite)
        matches = [name for name in versions if release in (name, name.partition("-")[0])]
        if not matches:
            raise Failure(f"Debian {self.suite} has only {', '.join(versions)}.")
        return matches[-1]

    @property
    def release(self) -> str:
        """Upstream's version, without Debian's epoch and suffixes."""
        return re.split("[-+]", self.version.rpartition(":")[2])[0]

    def _missing(self, release: str, cause: Failure) -> MissingTarball:
        place = _RELEASES.get(self.package, "its project's site")
        return MissingTarball(f"the tarball of {self.package} {release} cannot be downloaded: "
                              f"{cause}\nGet one from {place} and set {self.variable} to its path.")

    @property
    def variable(self) -> str:
        return f"{self.package.upper()}_SRC"

    def own_tarball(self) -> Optional[Path]:
        name = os.environ.get(self.variable)
        if name and not Path(name).is_file():
            raise Failure(f"{self.variable} must name a source tarball; '{name}' is not a file.")
        return Path(name).resolve() if name else None

    def download(self) -> Path:
        tarball = _DOWNLOADS / self.tarball
        with steps.locked(_DOWNLOADS / ".lock"):
            if not tarball.exists():
                try:
                    version = self._version_on_offer()
                    fetched = self._fetch(version)
                except Failure as error:
                    raise self._missing(self.release, error) from error
                if version != self.version:
                    steps.say(f"Debian {self.suite} no longer has {self.package} {self.version}; "
                              f"using {version}, which apt has verified.")
                    return fetched
        found = _sha256(tarball)
        if found != self.sha256:
            raise Failure(f"wrong checksum for {tarball}:\n  expected SHA-256 {self.sha256}\n"
                          f"  found    SHA-256 {found}\nDelete the file to download it again, "
                          f"or set {self.variable} to a tarball that you trust.")
        return tarball

    def _fetch(self, version: str) -> Path:
        with tempfile.TemporaryDirectory(dir=_DOWNLOADS) as folder:
            debian.download_source(self.package, self.suite, version, Path(folder))
            fetched = next(Path(folder).glob("*.orig.tar.?z"))
            return fetched.rename(_DOWNLOADS / fetched.name)

    def _version_on_offer(self) -> str:
        versions = debian.source_versions(self.package, self.suite)
        if self.version in versions:
            return self.version
        for version in reversed(versions):
            if self.successor and version.startswith(self.successor):
                return version
        raise Failure(f"Debian {self.suite} has no {self.package} {self.version}.")

    def unpack(self, folder: Path) -> None:
        own = self.own_tarball()
        if own and _sha256(own) != self.sha256:
            steps.say(f"The checksum of {own} is not that of {self.tarball}; "
                      f"using it because {self.variable} names it.")
        steps.run(f"Unpacking {self.package}",
                  ["tar", "-xf", own or self.download(), "-C", folder, "--strip-components=1",
                   "--no-same-owner"])

    def cache_name(self) -> str:
        own = self.own_tarball()
        return f"{self.package}-{(_sha256(own) if own else self.sha256)[:16]}"

    def imported(self) -> Path:
        """A bare repository whose branch "series" has one commit: the tarball."""
        def fill(repository: Path) -> None:
            work = repository / "work"
            work.mkdir()
            self.unpack(work)
            git(repository, "init", "--bare", "--template=", "--initial-branch=series")
            (repository / "info").mkdir()
            (repository / "info/attributes").write_text("* -text -ident -filter\n")
            # The threshold streams every file into one pack: no loose objects to copy later.
            steps.run(f"Importing {self.package} into git",
                      ["git", "-c", "core.bigFileThreshold=1", "-c", "core.compression=1",
                       "--git-dir=..", "--work-tree=.", "add", "--force", "--all", "--verbose"],
                      cwd=work, env=SETTINGS,
                      expected_lines=sum(len(files) for _, _, files in os.walk(work)))
            tree = git(repository, "write-tree").strip()
            commit = git(repository, "commit-tree", "-m", "Import the base", tree).strip()
            git(repository, "update-ref", "HEAD", commit)
            shutil.rmtree(work)

        return steps.create_once(paths.CACHE / "base" / f"{self.cache_name()}.git", fill)
