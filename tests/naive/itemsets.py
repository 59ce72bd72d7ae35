"""Frequent itemsets by listing every subset of every basket."""

from collections import Counter
from itertools import combinations


def subset_counts(baskets):
    counts = Counter()
    for basket in baskets:
        items = sorted({item for item in basket if item is not None})
        for size in range(1, len(items) + 1):
            counts.update(combinations(items, size))
    return counts


def frequent_itemsets(
    baskets,
    min_count=1,
    kind="all",
    min_length=1,
    max_length=None,
    top_k=None,
    must_include=(),
    exclude=(),
    values=None,
    min_value=0,
    max_value=None,
    ancestors=None,
    count_of_item=None,
):
    ancestors = ancestors or {}
    baskets = [set(basket).union(*(ancestors.get(item, ()) for item in basket)) - set(exclude) for basket in baskets]
    found = {
        items: count
        for items, count in subset_counts(baskets).items()
        if count >= min((count_of_item or {}).get(item, min_count) for item in items)
        and not any(above in items for item in items for above in ancestors.get(item, ()))
    }
    if kind != "all":
        found = {
            items: count
            for items, count in found.items()
            if not any(set(items) < set(other) and (kind == "maximal" or found[other] == count) for other in found)
        }

    def wanted(items):
        value = sum((values or {}).get(item, 0) for item in items)
        return (
            min_length <= len(items) <= (max_length or len(items))
            and (not must_include or set(items) & set(must_include))
            and min_value <= value
            and (max_value is None or value <= max_value)
        )

    ranked = sorted(filter(wanted, found), key=lambda items: (-found[items], len(items), items))
    return {items: found[items] for items in ranked[:top_k]}
