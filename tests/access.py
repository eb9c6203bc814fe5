"""The ranks and the `AccessRule` class that each tests/<app>/access_rules.py uses."""

from dataclasses import dataclass, field

PUBLIC, SIGNED_IN, VIEWER, ANALYST, OWNER, ADMINISTRATOR = range(6)
# Requires one of the programme's API tokens. No session has this rank.
TOKEN = 6


@dataclass(frozen=True)
class AccessRule:
    """The access rule of one URL.

    `min_rank` is the lowest authorized rank. Each of `arguments` is a key of the `create_fixtures` result, or a
    literal. An authorized request with `method` and `query` must return `status`.
    """

    min_rank: int
    arguments: tuple = ()
    method: str = "get"
    query: dict = field(default_factory=dict)
    status: int = 200
