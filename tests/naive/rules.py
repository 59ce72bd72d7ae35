"""Rules, their measures, their pruning and recommendations, in exact fractions and plain loops."""

import math
from collections import Counter
from fractions import Fraction
from itertools import combinations


def holding(baskets, items):
    return sum(set(items) <= set(basket) for basket in baskets)


def rules(baskets, itemsets, min_confidence=0.1, min_lift=0, max_consequent_length=1, antecedent=(), consequent=()):
    """Map (antecedent, consequent) to the counts of both, of the antecedent and of the consequent."""
    found = {}
    for items in itemsets:
        for size in range(1, min(max_consequent_length, len(items) - 1) + 1):
            for right in combinations(items, size):
                left = tuple(item for item in items if item not in right)
                both, a, c = (holding(baskets, side) for side in (items, left, right))
                if (
                    Fraction(both, a) >= Fraction(str(min_confidence))
                    and Fraction(both * len(baskets), a * c) >= Fraction(str(min_lift))
                    and set(left) <= set(antecedent or left)
                    and set(right) <= set(consequent or right)
                ):
                    found[left, right] = both, a, c
    return found


def measures(both, a, c, n):
    def ratio(top, bottom, undefined):
        return float(Fraction(top) / bottom) if bottom else math.inf if top else undefined

    p_both, p_a, p_c = Fraction(both, n), Fraction(a, n), Fraction(c, n)
    forward, backward, leverage = Fraction(both, a), Fraction(both, c), p_both - p_a * p_c
    cells = [(both, a, c), (a - both, a, n - c), (c - both, n - a, c), (n - a - c + both, n - a, n - c)]
    expected = [(seen, Fraction(row * col, n)) for seen, row, col in cells]
    return {
        "support": float(p_both),
        "confidence": float(forward),
        "lift": float(forward / p_c),
        "leverage": float(leverage),
        "conviction": ratio(1 - p_c, 1 - forward, 1),
        "chi2": float(sum((seen - mean) ** 2 / mean for seen, mean in expected if mean)),
        "odds_ratio": ratio(cells[0][0] * cells[3][0], cells[1][0] * cells[2][0], 1),
        "jaccard": both / (a + c - both),
        "zhang": ratio(leverage, max(p_both * (1 - p_a), p_a * (p_c - p_both)), 0),
        "all_confidence": float(min(forward, backward)),
        "max_confidence": float(max(forward, backward)),
        "kulczynski": float((forward + backward) / 2),
        "cosine": math.sqrt(forward * backward),
        "imbalance_ratio": abs(a - c) / (a + c - both),
    }


def fisher_p(both, a, c, n):
    ways = sum(math.comb(c, shared) * math.comb(n - c, a - shared) for shared in range(both, min(a, c) + 1))
    return Fraction(ways, math.comb(n, a))


def count_significant(p_values, level, correction):
    ascending, tested = sorted(p_values), len(p_values)
    if correction == "holm":
        return next((rank for rank, p in enumerate(ascending) if p * (tested - rank) > level), tested)
    if correction == "bh":
        return max((rank for rank, p in enumerate(ascending, 1) if p * tested <= level * rank), default=0)
    return sum(p <= level for p in ascending)


def significant(found, n, level, correction):
    p_values = {rule: fisher_p(*counts, n) for rule, counts in found.items()}
    kept = count_significant(p_values.values(), Fraction(str(level)), correction)
    return {rule: found[rule] for rule in sorted(found, key=p_values.get)[:kept]}


def confidence(counts):
    return Fraction(counts[0], counts[1])


def without_redundant(found):
    return {
        (left, right): counts
        for (left, right), counts in found.items()
        if not any(
            other_right == right and set(other_left) < set(left) and confidence(other) >= confidence(counts)
            for (other_left, other_right), other in found.items()
        )
    }


def without_predicted(found, baskets, ancestors, interest):
    def predicted(rule):
        for side in (0, 1):
            for item in rule[side]:
                for above in ancestors.get(item, ()):
                    general = list(rule)
                    general[side] = tuple(sorted({*rule[side], above} - {item}))
                    if other := found.get(tuple(general)):
                        share, bar = (
                            Fraction(holding(baskets, [item]), holding(baskets, [above])),
                            Fraction(str(interest)),
                        )
                        if found[rule][0] < bar * other[0] * share and confidence(found[rule]) < bar * confidence(
                            other
                        ) * (share if side else 1):
                            return True
        return False

    return {rule: counts for rule, counts in found.items() if not predicted(rule)}


def recommend(basket, found, baskets, top, never=()):
    """Give (item, score, because), best first."""
    popularity = Counter(item for each in baskets for item in set(each))
    offers = sorted(
        (-both / (a + 20), -popularity[right[0]], right[0], len(left), left)
        for (left, right), (both, a, _) in found.items()
        if len(right) == 1 and set(left) <= set(basket)
    )
    offers += sorted((-count / len(baskets), 0, item, 0, ()) for item, count in popularity.items())
    best = {}
    for score, _, item, _, because in offers:
        if item not in basket and item not in never:
            best.setdefault(item, (item, -score, list(because)))
    return list(best.values())[:top]
