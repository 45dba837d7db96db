"""The roles that a column can have, and the `--column` answers and questions that settle them."""

import re
import shlex
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from runs.importers.inputs import UnreadableFile
from runs.importers.tables.units import Unit, unit_of


class Role(StrEnum):
    OPERATION = "operation"
    IMPLEMENTATION = "implementation"
    GPU = "gpu"
    DTYPE = "dtype"
    PASS = "pass"
    DATE = "date"
    SIZE = "size"
    SETTING = "setting"
    TUNING = "tuning"
    PROTOCOL = "protocol"
    RESULT = "result"
    MEDIAN = "median"
    MEAN = "mean"
    MIN = "min"
    MAX = "max"
    PERCENTILE = "percentile"
    TOTAL = "total"
    STD = "std"
    SPREAD = "spread"
    MEMORY = "memory"
    UNIT = "unit"
    SAMPLES = "samples"
    REPEAT = "repeat"
    STATUS = "status"
    ERROR = "error"
    IGNORED = "ignored"


MEANINGS = {
    Role.SIZE: "a size of the workload",
    Role.SETTING: "another setting of the workload",
    Role.TUNING: "a setting of the implementation",
    Role.PROTOCOL: "a setting of how it was timed",
    Role.RESULT: "a time or a throughput",
    Role.PERCENTILE: "the percentile in its heading",
    Role.TOTAL: "the time of all its samples",
    Role.STD: "a standard deviation",
    Role.SPREAD: "another spread, as in ±",
    Role.MEMORY: "peak memory",
    Role.UNIT: "each row’s unit or statistic",
    Role.SAMPLES: "how many samples",
    Role.REPEAT: "the number of a repeat",
    Role.STATUS: "whether it passed",
    Role.ERROR: "whether it failed",
}
# One of these is what a run is ranked by: the first that a table has.
RANKABLE = (Role.RESULT, Role.MEDIAN, Role.MEAN, Role.MIN, Role.MAX, Role.TOTAL)
SPREADS = (Role.STD, Role.SPREAD)
FIGURES = (*RANKABLE, Role.PERCENTILE, *SPREADS, Role.MEMORY)
# At most one column can have each of these.
SINGLE = (Role.OPERATION, Role.IMPLEMENTATION, Role.GPU, Role.DTYPE, Role.PASS, Role.DATE, Role.SAMPLES)
# Rows that agree in all of these are one run.
IDENTIFYING = (*SINGLE[:5], Role.SIZE, Role.SETTING, Role.TUNING, Role.PROTOCOL, Role.UNIT)
_OTHER_NAMES = {"time": Role.RESULT, "throughput": Role.RESULT, "ignore": Role.IGNORED, "workload": Role.SETTING}


@dataclass
class Column:
    index: int
    heading: str
    values: list[str]  # the distinct ones that are not missing
    is_numeric: bool
    has_fractions: bool
    is_relative: bool  # its cells are such as 1.5x or 80%
    role: Role = Role.IGNORED
    is_explicit: bool = False  # its role was given by the person or the format, and so is not questioned
    hint: str = ""  # what its heading suggests, where only the rows can settle it
    # The rest apply to a column of figures.
    unit: Unit | None = None
    is_rate: bool = False
    says_time: bool = False
    name: str = ""  # its heading without the unit
    owner: str = ""  # its name without the statistic: in a wide table, whose figure it is
    percentile: str = ""


def having(columns: Iterable[Column], *roles: Role) -> list[Column]:
    """Return the columns that have any of these roles."""
    return [column for column in columns if column.role in roles]


def parse_column_answer(text: str) -> tuple[str, Role, Unit | None]:
    """Parse `HEADING=ROLE` or `HEADING=ROLE:UNIT`. Raise ValueError if it is invalid."""
    heading, _, said = text.rpartition("=")
    name, _, unit = said.strip().partition(":")
    name = "percentile" if re.fullmatch("p[0-9]+", name) else name.lower()
    if not heading.strip() or name not in (*Role, *_OTHER_NAMES):
        raise ValueError(f"Write HEADING=ROLE, where the role is one of {', '.join(Role)}.")
    if unit and not unit_of(unit):
        raise ValueError(f"{unit} is not a known unit. Give one such as us, ms, GB/s, TFLOP/s or MB.")
    return " ".join(heading.split()), _OTHER_NAMES.get(name) or Role(name), unit_of(unit)


class ColumnQuestion(UnreadableFile):
    """Raised when only the person importing can say what a column is. The message lists the possible answers."""

    def __init__(self, column: Column, doubt: str, *choices: Role | tuple[Role, str]) -> None:
        ways = [choice if isinstance(choice, tuple) else (choice, MEANINGS.get(choice, "")) for choice in choices]
        options = []
        for role, meaning in ways:
            option = f"--column {shlex.quote(f'{column.heading}={role}')}"
            options.append(f"{option} if it is {meaning}" if meaning else option)
        super().__init__(f"“{column.heading}” {doubt}. Give {', or '.join(options)}")
        self.heading = column.heading
