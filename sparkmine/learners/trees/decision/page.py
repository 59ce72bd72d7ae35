"""What the report of a tree shows."""

from dataclasses import replace

import numpy as np

from sparkmine.learners.trees.decision.tree import Tree
from sparkmine.learners.trees.decision.wording import rule_texts, step_text
from sparkmine.report.parts import Branch, Page, Section, Table
from sparkmine.table.classes import Classes

_NODES, _RULES, _PRINTED_RULES = 800, 1000, 8


def page(tree: Tree, general: Page) -> Page:
    """Add the tree to what the report of any learner shows."""
    largest = Section("The largest leaves", "", [_rules(tree, _PRINTED_RULES)])
    cut = f" Only the {_RULES:,} largest of {len(tree.leaves):,} are shown." if len(tree.leaves) > _RULES else ""
    rules = Section("Rules", f"One for each leaf. Click a heading to sort.{cut}", [_rules(tree, _RULES)], wide=True)
    facts = [*general.facts, ("leaves", len(tree.leaves)), ("levels", tree.depth + 1)]
    sections = [*general.sections[:2], _drawn(tree), *general.sections[2:], rules]
    return replace(general, facts=facts, sections=sections, printed=[*general.printed, largest])


def _drawn(tree: Tree) -> Section:
    rows, target, (scores, meaning) = tree.rows, tree.target, _scores(tree)
    # A node is never larger than its parent, so the largest nodes make a tree.
    shown = np.sort(np.argsort(-rows, kind="stable")[:_NODES]).tolist()
    bars = scores if isinstance(target, Classes) else (scores - scores[shown].min()) / (np.ptp(scores[shown]) or 1)
    branches: dict[int, Branch] = {}
    for node in shown:
        verdict = tree.verdict(node)
        if isinstance(target, Classes):
            verdict = f"{scores[node]:.0%} {target.positive_name or verdict}"
        step = step_text(tree, node) if node else "All rows"
        branches[node] = Branch(step, f"{verdict}, {rows[node]:,.0f} rows", float(bars[node]))
        if node:
            branches[int(tree.nodes.parent[node])].children.append(branches[node])
    cut = f" Only the {len(shown):,} largest of {len(rows):,} nodes are shown." if len(shown) < len(rows) else ""
    note = f"Click a branch to open or close it. The bar is the {meaning[0].lower()}{meaning[1:]}.{cut}"
    return Section("The tree", note, [branches[0]], wide=True)


def _rules(tree: Tree, most: int) -> Table:
    """Give the rule, rows and score of the largest leaves. Where one score ranks them all, the highest is first."""
    leaves, (scores, meaning) = tree.leaves[np.argsort(-tree.rows[tree.leaves], kind="stable")[:most]], _scores(tree)
    shown = scores[leaves].round(4) if isinstance(tree.target, Classes) else scores[leaves]
    table = list(zip(rule_texts(tree, leaves), map(round, tree.rows[leaves]), shown.tolist(), strict=True))
    is_ranked = not isinstance(tree.target, Classes) or tree.target.positive is not None
    headers = ["Rule", "Rows", meaning]
    return Table(headers, sorted(table, key=lambda row: -row[2]) if is_ranked else table, True, headers[1:])


def _scores(tree: Tree) -> tuple[np.ndarray, str]:
    """Give one figure for each node, and its name."""
    if not isinstance(target := tree.target, Classes):
        return tree.predicted, f"Predicted {target.label.name}"
    if target.positive is None:
        return tree.outputs.max(axis=1), "Probability of the likeliest class"
    return tree.outputs[:, target.positive], f"Probability of {target.positive_name}"
