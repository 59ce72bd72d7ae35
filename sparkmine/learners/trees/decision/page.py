"""What the report of a tree shows."""

from dataclasses import replace

import numpy as np

from sparkmine.learners.trees.decision.tree import Tree
from sparkmine.learners.trees.decision.wording import rule_texts, step_text
from sparkmine.report.parts import Bars, Branch, Page, Section, Table

_NODES, _RULES, _PRINTED_RULES, _FEATURES = 800, 1000, 8, 15


def page(tree: Tree, importances: dict[str, float], general: Page) -> Page:
    """Add the tree to what the report of any learner shows."""
    label, important = tree.classes.label.name, [name for name, share in importances.items() if share][:_FEATURES]
    finding = f"No column predicts {label} better than always answering {tree.classes.names[tree.predicted[0]]}."
    if important:
        finding = f"{label} depends most on {', '.join(important[:3])}. {general.finding}"
    bars = [Bars(important, [importances[name] for name in important], percent=True)] if important else []
    matters = Section("What matters most", "Each column's share of all that the splits gain.", bars)
    largest = Section("The largest leaves", "", [_rules(tree, _PRINTED_RULES)])
    cut = f" Only the {_RULES:,} largest of {len(tree.leaves):,} are shown." if len(tree.leaves) > _RULES else ""
    rules = Section("Rules", f"One for each leaf. Click a heading to sort.{cut}", [_rules(tree, _RULES)], wide=True)
    facts = [*general.facts, ("leaves", len(tree.leaves)), ("levels", tree.depth + 1)]
    sections = [matters, *general.sections[:1], _drawn(tree), *general.sections[1:], rules]
    return replace(general, finding=finding, facts=facts, sections=sections, printed=[*general.printed, largest])


def _drawn(tree: Tree) -> Section:
    positive, rows, names = tree.classes.positive, tree.nodes.counts.sum(axis=1), tree.classes.names
    # A node is never larger than its parent, so the largest nodes make a tree.
    shown = np.sort(np.argsort(-rows, kind="stable")[:_NODES]).tolist()
    branches: dict[int, Branch] = {}
    for node in shown:
        label = tree.predicted[node] if positive is None else positive
        share = float(tree.probabilities[node, label])
        verdict = f"{share:.0%} {names[label]}, {rows[node]:,.0f} rows"
        branches[node] = Branch(step_text(tree, node) if node else "All rows", verdict, share)
        if node:
            branches[int(tree.nodes.parent[node])].children.append(branches[node])
    cut = f" Only the {len(shown):,} largest of {len(rows):,} nodes are shown." if len(shown) < len(rows) else ""
    meaning = "its likeliest class" if positive is None else names[positive]
    note = f"Click a branch to open or close it. The bar is the probability of {meaning}.{cut}"
    return Section("The tree", note, [branches[0]], wide=True)


def _rules(tree: Tree, most: int) -> Table:
    """Give the rule, rows and probability of the largest leaves, the likeliest to be positive first."""
    rows, positive = tree.nodes.counts.sum(axis=1), tree.classes.positive
    leaves = tree.leaves[np.argsort(-rows[tree.leaves], kind="stable")[:most]]
    chances = tree.probabilities[leaves, tree.predicted[leaves] if positive is None else positive].round(4).tolist()
    table = list(zip(rule_texts(tree, leaves), map(round, rows[leaves]), chances, strict=True))
    headers = ["Rule", "Rows", "Probability" + ("" if positive is None else f" of {tree.classes.names[positive]}")]
    return Table(headers, table if positive is None else sorted(table, key=lambda row: -row[2]), True, headers[1:])
