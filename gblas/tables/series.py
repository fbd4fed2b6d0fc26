"""pandas Series whose indexes are ambiguous: in different orders, or with a repeated label."""

from collections.abc import Mapping
from typing import Any


def is_series(values: object) -> bool:
    return hasattr(values, "iloc")


def by_position(values: Any) -> Any:
    """A Series without its index, where it is read side by side with another sequence."""
    return values.tolist() if is_series(values) and values.ndim == 1 else values


def by_label(given: Any, name: str) -> dict[Any, Any]:
    """A mapping or a Series as a dict. A label with two different values raises, naming `name`."""
    if is_series(given) and given.ndim == 2:
        if given.shape[1] != 1:
            raise TypeError(
                f"{name} is a DataFrame of {given.shape[1]} columns: pass one, indexed by vertex"
            )
        given = given.iloc[:, 0]
    pairs = dict(given.items())
    if is_series(given) and given.ndim == 1 and len(pairs) < len(given):
        counts = given.groupby(given.index.to_flat_index(), sort=False).nunique(dropna=False)
        if clashes := counts.index[counts > 1].tolist():
            raise ValueError(f"{name} gives vertex {clashes[0]!r} several values: keep one of them")
    return pairs


def check_one_order(attributes: Mapping[str, Any] | None, **ends: Any) -> None:
    """Raise if two Series have the same rows in different orders.

    Indexes of different rows, as of `stops[:-1]` and `stops[1:]`, leave only the position.
    """
    named = [*ends.items(), *(attributes.items() if hasattr(attributes, "items") else ())]  # type: ignore[union-attr]
    indexes = [(name, each.index) for name, each in named if is_series(each)]
    for place, (name, index) in enumerate(indexes):
        for other_name, other in indexes[:place]:
            if index.equals(other):
                break
            if len(index) == len(other) and set(index) == set(other):
                raise ValueError(
                    f"the index of {name!r} is in another order than that of {other_name!r}: "
                    "reindex it, or pass series.to_numpy() to go by position"
                )
