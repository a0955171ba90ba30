# SPDX-License-Identifier: GPL-2.0
"""What each group of patches needs first, and which groups make up each feature."""

import configparser
from typing import Iterable, Optional

from .failure import Failure
from .stored import LINUX, Series


class Groups:
    def __init__(self, series: Series) -> None:
        self.names = list(dict.fromkeys(patch.group for patch in series.patches))
        path, self._table = LINUX.patch_dir / "groups", configparser.ConfigParser()
        self._table.read_dict({"needs": {}, "features": {}, "extras": {}})
        try:
            self._table.read(path)
        except configparser.Error as error:
            raise Failure(str(error)) from error
        self.features = list(self._table["features"])
        named = " ".join([*self._table["needs"], *(
            value for section in self._table.values() for value in section.values())])
        if unknown := sorted(set(named.split()) - set(self.names)):
            raise Failure(f"{path} names {', '.join(unknown)}, which patches/series does not have.")

    def needs(self, group: str) -> list[str]:
        return self._table["needs"].get(group, "").split()

    def extras(self, feature: str) -> list[str]:
        """The groups that join this feature to others, and so wait until those are there."""
        return self._table["extras"].get(feature, "").split()

    def members(self, name: str) -> list[str]:
        """Those of a feature, or the one group of that name."""
        if name not in self.features + self.names:
            raise Failure(f"there is no group '{name}'. "
                          f"Choose from: {', '.join(self.features + self.names)}.")
        return self._table["features"].get(name, name).split()

    def selection(self, name: Optional[str]) -> list[str]:
        """The groups that GROUP=name stands for, without what they need. No name means all."""
        return self.members(name) + self.extras(name) if name else self.names

    def with_needs(self, groups: Iterable[str]) -> list[str]:
        """In the order of the series, in which a group follows all that it needs."""
        wanted = set(groups)
        for group in reversed(self.names):
            if group in wanted:
                wanted.update(self.needs(group))
        return [group for group in self.names if group in wanted]
