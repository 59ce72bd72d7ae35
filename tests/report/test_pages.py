"""Each report, in a real browser."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

import sparkmine as sm

ODD = ["<script>alert(1)</script>", "$5 and $6", "牛奶", "crème brûlée"]


@pytest.fixture(scope="module")
def models(spark):
    carts = [(ODD[: 2 + n % 3] if n % 2 else [ODD[2], f"other {n % 5}"],) for n in range(60)]
    baskets = spark.createDataFrame(carts, ["items"])
    rows = [(n % 7, float(n % 11), ODD[n % 4], ODD[0] if n % 4 < 2 and n % 7 > 1 else ODD[3]) for n in range(300)]
    table = spark.createDataFrame(rows, [ODD[0], ODD[1], ODD[2], "label"])
    tree = sm.DecisionTree().fit(table)
    tree.summary["metrics"]["evaluation"] = vars(tree.evaluate(table))
    return {
        "baskets": sm.FPGrowth(min_count=3).fit(baskets),
        "tree": tree,
        "kmeans": sm.KMeans(k=range(3, 6)).fit(table),
        "describe": sm.describe(table),
    }


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "search", "header"),
    [
        ("baskets", "creme", "Baskets"),
        ("tree", "1.5", "Rows"),
        ("kmeans", "high $5", "Spread"),
        ("describe", "double", "Distinct"),
    ],
)
def test_a_report_searches_and_sorts_offline(models, browser, tmp_path, kind, search, header):
    models[kind].report(tmp_path / "report.html")
    page, problems = browser.new_page(viewport={"width": 390, "height": 800}), []
    page.on("console", lambda message: problems.append(message.text))
    page.on("pageerror", problems.append)
    page.on("dialog", problems.append)
    page.on("request", lambda request: request.url.startswith("file:") or problems.append(request.url))
    page.goto((tmp_path / "report.html").as_uri())
    assert all(text in page.inner_text("main") for text in ODD[:2])
    assert page.evaluate("document.documentElement.scrollWidth") <= 390

    table = page.locator(".table:has([type=search])").first
    rows, headers = table.locator("tbody tr:visible"), table.locator("th").all_inner_texts()
    for descending in (True, False):
        table.get_by_role("button", name=header).click()
        values = [float(row.locator("td").nth(headers.index(header)).get_attribute("data-n")) for row in rows.all()]
        assert values == sorted(values, reverse=descending)
    table.get_by_label("Search").fill(search)
    assert 0 < rows.count() < len(values)
    assert problems == []


def test_a_notebook_shows_the_finding_as_text(models):
    for model in models.values():
        assert "<strong>" in model._repr_html_()
        assert "<script>" not in model._repr_html_()


def test_a_report_of_many_long_rules_is_small_and_says_it_is_cut(spark, tmp_path):
    baskets = spark.createDataFrame([([f"{n} {'&' * 500}" for n in range(11)],)] * 2, ["items"])
    sm.FPGrowth(min_count=2).fit(baskets).report(tmp_path / "report.html")
    assert (tmp_path / "report.html").stat().st_size < 3_000_000
    assert "of 11,253 rules are shown" in (tmp_path / "report.html").read_text()
