"""What the report of a tree shows."""

from typing import TYPE_CHECKING, Any

import numpy as np

from sparkmine.report.parts import Bars, Branch, HeatMap, Page, Plot, Section, Table
from sparkmine.tree.fitted import Tree
from sparkmine.tree.wording import rule_texts, step_text

if TYPE_CHECKING:
    from sparkmine.tree.model import TreeModel

_NODES, _RULES, _FEATURES, _CLASSES = 800, 1000, 15, 30


def page(model: TreeModel) -> Page:
    tree, counts, judged = model.tree, model.summary["counts"], model.summary["metrics"].get("evaluation")
    facts: list[tuple[str, Any]] = [
        ("rows", counts["rows"]),
        ("leaves", counts["leaves"]),
        ("splits deep", counts["depth"]),
    ]
    if judged:
        facts.append(("right on unseen rows", f"{judged['accuracy']:.1%}"))
        facts += [("ROC AUC (0.5 is chance)", judged["auc"])] if judged["auc"] is not None else []
    important = [(name, share) for name, share in model.importances.items() if share][:_FEATURES]
    bars = [Bars([name for name, _ in important], [share for _, share in important], percent=True)] if important else []
    sections = [
        _drawn(tree),
        Section("What matters most", "Each column's share of all that the splits gain.", bars),
        *(_quality(judged) if judged else ()),
        _rules(tree),
    ]
    return Page(
        f"What predicts {tree.classes.label.name}",
        _finding(tree, [name for name, _ in important], judged),
        facts,
        sections,
    )


def top_leaves(tree: Tree, most: int) -> list[list[Any]]:
    """Give the rule, rows and probability of the largest leaves; the likeliest to be positive first."""
    rows = tree.nodes.counts[tree.leaves].sum(axis=1)
    leaves = tree.leaves[np.argsort(-rows, kind="stable")[:most]]
    positive = tree.classes.positive
    chances = tree.probabilities[leaves, tree.predicted[leaves] if positive is None else positive]
    table = [
        [text, round(tree.nodes.counts[leaf].sum()), float(p)]
        for text, leaf, p in zip(rule_texts(tree, leaves), leaves, chances, strict=True)
    ]
    return table if positive is None else sorted(table, key=lambda row: -row[2])


def chance_header(tree: Tree) -> str:
    return (
        "Probability"
        if tree.classes.positive is None
        else f"Probability of {tree.classes.names[tree.classes.positive]}"
    )


def _finding(tree: Tree, important: list[str], judged: dict[str, Any] | None) -> str:
    label = tree.classes.label.name
    if not important:
        return f"No column predicts {label} better than always answering {tree.classes.names[tree.predicted[0]]}."
    text = f"{label} depends most on {', '.join(important[:3])}."
    if judged and judged["deciles"]:
        top = judged["deciles"][1]
        text += (
            f" On unseen rows, the fifth with the highest scores holds {top['gain']:.0%} of all those with "
            f"{label} = {judged['positive']}: {top['cumulative_lift']:.1f} times as many as a random fifth."
        )
    return text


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
    return Section(
        "The tree",
        f"Click a branch to open or close it. The bar is the probability of {meaning}.{cut}",
        [branches[0]],
        wide=True,
    )


def _rules(tree: Tree) -> Section:
    cut = f" Only the {_RULES:,} largest of {len(tree.leaves):,} are shown." if len(tree.leaves) > _RULES else ""
    headers = ["Rule", "Rows", chance_header(tree)]
    table = Table(headers, top_leaves(tree, _RULES), True, headers[1:])
    return Section("Rules", f"One for each leaf. Click a heading to sort.{cut}", [table], wide=True)


def _quality(judged: dict[str, Any]) -> list[Section]:
    confusion = np.array(judged["confusion"])
    kept = np.sort(np.argsort(-confusion.sum(axis=1), kind="stable")[:_CLASSES])
    names, cells = [judged["classes"][n] for n in kept], confusion[np.ix_(kept, kept)]
    shades = cells / confusion.sum(axis=1)[kept, None].clip(1e-300) * (1 - 2 * np.eye(len(kept)))
    heat = HeatMap("Truth ↓  Prediction →", names, names, shades.tolist(), cells.round().astype(int).tolist())
    measures = [
        (name.replace("_beta", f"{judged['beta']:g}").capitalize(), judged[name])
        for name in ("precision", "recall", "specificity", "f_beta")
    ]
    whose = f"for {judged['positive']}" if judged["positive"] else "as means over the classes"
    cut = f" Only the {_CLASSES} largest classes are shown." if len(kept) < len(confusion) else ""
    note = f"On unseen rows ({judged['method']}). Blue is right, orange is wrong. The measures below are {whose}.{cut}"
    sections = [
        Section(
            "Confusion matrix", note, [heat, Table([name for name, _ in measures], [[value for _, value in measures]])]
        )
    ]
    if deciles := judged["deciles"]:
        chance, called = ("chance", [(0, 0), (1, 1)]), "share of rows, highest scores first"
        gains = [(0, 0), *((each["decile"] / 10, each["gain"]) for each in deciles)]
        lifts = Bars([f"Tenth {each['decile']}" for each in deciles], [round(each["lift"], 2) for each in deciles])
        roc = Plot(
            "share of the others flagged", f"share of {judged['positive']} caught", [("tree", judged["roc"]), chance]
        )
        sections += [
            Section(
                "Gains",
                f"How many {judged['positive']} rows a list of a given length catches.",
                [Plot(called, "share caught", [("tree", gains), chance])],
            ),
            Section(
                "Lift", f"How many times the usual share of {judged['positive']} each tenth of the list holds.", [lifts]
            ),
            Section("ROC curve", "The further above the dashed line, the better the scores rank the rows.", [roc]),
        ]
    return sections
