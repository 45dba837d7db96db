"""Hooks through which `runs.site` and `attestations` extend the core. Each registers in its `AppConfig.ready`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from kernelindex.accounts.models import User


@dataclass(frozen=True)
class AccountData:
    """Callbacks that export and erase what an app holds about a member."""

    export: Callable[[User], dict[str, Any]]
    erase: Callable[[User, bool], None]  # runs in the deleting transaction; the flag says whether they stay credited


@dataclass(frozen=True)
class Allowance:
    """A member's daily quota, and how much of it is used."""

    used: int
    limit: int


# Each gets the sources that `serve --sync` names (None without the option), and may return a line for the operator.
before_serving: list[Callable[[list[str] | None], str | None]] = []
account_data: list[AccountData] = []
daily_allowances: list[Callable[[User], Allowance]] = []
