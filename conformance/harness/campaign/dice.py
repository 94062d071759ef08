"""Random choices, and what they are made for."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ..confs import Files, Settings, children, groups

USERS = ["ann", "bob", "cy", "dee", "eve.x"]
GROUPS = groups(**{"ann": "eng,ml", "bob": "eng", "cy": "ops,ml", "dee": "sales,ops", "eve.x": "guests"})
BOTH = (True, False)

Options = Mapping[str, Sequence[object]]  # the values that each key may take


class Dice(random.Random):
    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def some(self, probability: float, options: Options) -> dict[str, object]:
        """Gives each key, with that probability, one of its values."""
        return {key: self.choice(values) for key, values in options.items() if self.chance(probability)}

    def split(self, total: int, parts: int) -> list[int]:
        """Positive whole numbers that add up to `total`. Equal parts are common, because they bring out ties."""
        if total % parts == 0 and self.chance(0.2):
            return [total // parts] * parts
        cuts = [0, *sorted(self.sample(range(1, total), parts - 1)), total]
        return [high - low for low, high in zip(cuts, cuts[1:], strict=False)]

    def tree(self) -> list[str]:
        """The paths below root of a queue tree, parents first. Names such as `eng` are also users' groups."""
        names = ["default", "eng", "ops", "ml", "ann", "etl", "web", "bi", "dev", "lab", *(f"q{n}" for n in range(60))]
        paths: list[str] = []

        def grow(parent: str, depth: int) -> None:
            for _ in range(self.randint(1 if depth or self.chance(0.2) else 2, 4 - min(depth, 1))):
                name = names.pop(self.randrange(4))
                if f"{parent}.all".lstrip(".") not in paths and self.chance(0.12):
                    name = "all"  # which other queues may be named too
                paths.append(f"{parent}.{name}".lstrip("."))
                if depth < 2 and self.chance(0.3):
                    grow(paths[-1], depth + 1)

        grow("", 0)
        return paths

    def acl(self) -> str:
        return self.choice(["*", "*", "ann,bob", " eng", "cy ml", "dee,eve.x eng", " "])


def leaves(paths: Sequence[str]) -> list[str]:
    return [path for path in paths if not children(paths, path)]


@dataclass
class Cluster:
    """What the settings must suit."""

    memory_mb: int
    vcores: int
    gpu: bool
    labels: dict[str, bool]  # name -> exclusive
    site: Settings  # the part of yarn-site.xml that is the same under every scheduler


@dataclass
class Queues:
    """A scheduler's configuration, and where a workload can send its jobs."""

    conf: Files
    refreshed: Files
    targets: list[str]
    labels: dict[str, list[str]] = field(default_factory=dict)  # those that each target may use
