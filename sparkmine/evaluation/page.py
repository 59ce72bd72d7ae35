"""What a report shows of an evaluation."""

from dataclasses import replace

import numpy as np

from sparkmine.evaluation.measures import Evaluation
from sparkmine.evaluation.residuals import RegressionEvaluation
from sparkmine.report.parts import Bars, HeatMap, Page, Plot, Section, Table, spelled

_CLASSES = 30


def with_evaluation(page: Page, judged: Evaluation | RegressionEvaluation, label: str) -> Page:
    if isinstance(judged, RegressionEvaluation):
        return _with_residuals(page, judged, label)
    right = (f"right on unseen rows (baseline {judged.baseline['accuracy']:.1%})", f"{judged.accuracy:.1%}")
    facts = [*page.facts, right, *([] if judged.auc is None else [("ROC AUC (baseline 0.5)", f"{judged.auc:.3f}")])]
    sections = [_measures(judged, label), *_sections(judged)]
    return replace(page, finding=_finding(judged, label), facts=facts, sections=sections, printed=sections[:1])


def _with_residuals(page: Page, judged: RegressionEvaluation, label: str) -> Page:
    names = {"rmse": "Root mean squared error", "mae": "Mean absolute error", "r2": "R²", "bias": "Mean error"}
    rows = [[shown, getattr(judged, name), judged.baseline[name]] for name, shown in names.items()]
    table, note = (
        Table(["Measure", "Model", "Baseline"], rows, digits=4),
        f"The baseline always predicts the mean {label}.",
    )
    ends = [extreme(predicted for predicted, _ in judged.sample) for extreme in (min, max)]
    truths, residuals = ([(guess, truth - less * guess, 0) for guess, truth in judged.sample] for less in (0, 1))
    fit = Plot(f"predicted {label}", f"true {label}", [("perfect", [(end, end) for end in ends])], truths, ["rows"])
    spread = Plot(
        f"predicted {label}", "true less predicted", [("none", [(end, 0) for end in ends])], residuals, ["rows"]
    )
    sections = [
        Section(f"On unseen rows ({judged.method})", note, [table]),
        Section("Predicted and true", "A sample of the unseen rows. On the line, the prediction is exact.", [fit]),
        Section("Residuals", "A bend shows where the model is off. A funnel shows where it is less sure.", [spread]),
    ]
    finding = (
        f"On unseen rows, the predicted {label} is off by {spelled(judged.mae)} on average, "
        f"where its mean is off by {spelled(judged.baseline['mae'])}."
    )
    facts = [*page.facts, (f"RMSE on unseen rows (baseline {spelled(judged.baseline['rmse'])})", spelled(judged.rmse))]
    facts += [] if judged.r2 is None else [("R²", f"{judged.r2:.3f}")]
    return replace(page, finding=finding, facts=facts, sections=sections, printed=sections[:1])


def _measures(judged: Evaluation, label: str) -> Section:
    names = {name: name.capitalize() for name in ("accuracy", "precision", "recall", "specificity")}
    names |= {"f_beta": f"F{judged.beta:g}", "auc": "ROC AUC"}
    rows = [[shown, getattr(judged, name), judged.baseline[name]] for name, shown in names.items()]
    whose = f"for {label} = {judged.positive}" if judged.positive else "as means over the classes"
    note = (
        "The baseline of accuracy always names the commonest class. "
        "That of the others names each class as often as the model does, but at random."
    )
    return Section(f"On unseen rows ({judged.method}), {whose}", note, [Table(["Measure", "Model", "Baseline"], rows)])


def _finding(judged: Evaluation, label: str) -> str:
    if not judged.deciles:
        return ""
    top = judged.deciles[1]
    return (
        f"On unseen rows, the fifth with the highest scores holds {top['gain']:.0%} of all those with "
        f"{label} = {judged.positive}: {top['cumulative_lift']:.1f} times as many as a random fifth."
    )


def _sections(judged: Evaluation) -> list[Section]:
    confusion = np.array(judged.confusion)
    kept = np.sort(np.argsort(-confusion.sum(axis=1), kind="stable")[:_CLASSES])
    names, cells = [judged.classes[n] for n in kept], confusion[np.ix_(kept, kept)]
    shades = cells / confusion.sum(axis=1)[kept, None].clip(1e-300) * (1 - 2 * np.eye(len(kept)))
    heat = HeatMap("Truth ↓  Prediction →", names, names, shades.tolist(), cells.round().astype(int).tolist())
    cut = f" Only the {_CLASSES} largest classes are shown." if len(kept) < len(confusion) else ""
    sections = [Section("Confusion matrix", f"Blue is right, orange is wrong.{cut}", [heat])]
    if deciles := judged.deciles:
        chance, called = ("chance", [(0, 0), (1, 1)]), "share of rows, highest scores first"
        gains = [(0, 0), *((each["decile"] / 10, each["gain"]) for each in deciles)]
        lifts = Bars([f"Tenth {each['decile']}" for each in deciles], [round(each["lift"], 2) for each in deciles])
        roc = Plot("share of the others flagged", f"share of {judged.positive} caught", [("model", judged.roc), chance])
        caught, whose = Plot(called, "share caught", [("model", gains), chance]), judged.positive
        sections += [
            Section("Gains", f"How many {whose} rows a list of a given length catches.", [caught]),
            Section("Lift", f"How many times the usual share of {whose} each tenth of the list holds.", [lifts]),
            Section("ROC curve", "The further above the dashed line, the better the scores rank the rows.", [roc]),
        ]
    if judged.calibration:
        diagonal = "perfect", [(0, 0), (top := max(map(max, judged.calibration)), top)]
        plot = Plot(f"probability of {judged.positive}", "true share", [("model", judged.calibration), diagonal])
        sections.append(Section("Calibration", "Near the dashed line, a probability means what it says.", [plot]))
    return sections
