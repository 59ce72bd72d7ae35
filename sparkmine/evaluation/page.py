"""What a report shows of an evaluation."""

from typing import Any

import numpy as np

from sparkmine.evaluation.measures import Evaluation
from sparkmine.report.parts import Bars, HeatMap, Plot, Section, Table

_CLASSES = 30


def facts(judged: Evaluation) -> list[tuple[str, Any]]:
    auc = [] if judged.auc is None else [("ROC AUC (0.5 is chance)", judged.auc)]
    return [("right on unseen rows", f"{judged.accuracy:.1%}"), *auc]


def finding(judged: Evaluation, label: str) -> str:
    if not judged.deciles:
        return ""
    top = judged.deciles[1]
    return (
        f"On unseen rows, the fifth with the highest scores holds {top['gain']:.0%} of all those with "
        f"{label} = {judged.positive}: {top['cumulative_lift']:.1f} times as many as a random fifth."
    )


def sections(judged: Evaluation) -> list[Section]:
    confusion = np.array(judged.confusion)
    kept = np.sort(np.argsort(-confusion.sum(axis=1), kind="stable")[:_CLASSES])
    names, cells = [judged.classes[n] for n in kept], confusion[np.ix_(kept, kept)]
    shades = cells / confusion.sum(axis=1)[kept, None].clip(1e-300) * (1 - 2 * np.eye(len(kept)))
    heat = HeatMap("Truth ↓  Prediction →", names, names, shades.tolist(), cells.round().astype(int).tolist())
    measures = [
        (name.replace("_beta", f"{judged.beta:g}").capitalize(), getattr(judged, name))
        for name in ("precision", "recall", "specificity", "f_beta")
    ]
    whose = f"for {judged.positive}" if judged.positive else "as means over the classes"
    cut = f" Only the {_CLASSES} largest classes are shown." if len(kept) < len(confusion) else ""
    note = f"On unseen rows ({judged.method}). Blue is right, orange is wrong. The measures below are {whose}.{cut}"
    sections = [
        Section(
            "Confusion matrix", note, [heat, Table([name for name, _ in measures], [[value for _, value in measures]])]
        )
    ]
    if deciles := judged.deciles:
        chance, called = ("chance", [(0, 0), (1, 1)]), "share of rows, highest scores first"
        gains = [(0, 0), *((each["decile"] / 10, each["gain"]) for each in deciles)]
        lifts = Bars([f"Tenth {each['decile']}" for each in deciles], [round(each["lift"], 2) for each in deciles])
        roc = Plot("share of the others flagged", f"share of {judged.positive} caught", [("model", judged.roc), chance])
        sections += [
            Section(
                "Gains",
                f"How many {judged.positive} rows a list of a given length catches.",
                [Plot(called, "share caught", [("model", gains), chance])],
            ),
            Section(
                "Lift", f"How many times the usual share of {judged.positive} each tenth of the list holds.", [lifts]
            ),
            Section("ROC curve", "The further above the dashed line, the better the scores rank the rows.", [roc]),
        ]
    return sections
