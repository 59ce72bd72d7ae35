"""The part of a report that says which columns matter."""

from dataclasses import replace

from sparkmine.report.parts import Bars, Page, Section

_FEATURES = 15


def with_importances(general: Page, importances: dict[str, float], label: str) -> Page:
    important = [name for name, share in importances.items() if share][:_FEATURES]
    finding = f"No column predicts {label} better than always giving one answer."
    if important:
        finding = f"{label} depends most on {', '.join(important[:3])}. {general.finding}"
    bars = [Bars(important, [importances[name] for name in important], percent=True)] if important else []
    matters = Section("What matters most", "Each column's share of all that the splits gain.", bars)
    return replace(general, finding=finding, sections=[matters, *general.sections])


def ranked_shares(names: list[str], gains: dict[str, float]) -> dict[str, float]:
    """Give each name its share of the gains, the largest first."""
    total = sum(gains.values()) or 1
    return dict(sorted(((name, gains.get(name, 0.0) / total) for name in names), key=lambda pair: -pair[1]))
