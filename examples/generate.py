"""Write the example files. All their data is synthetic: `python examples/generate.py` makes them again."""

import csv
import datetime
import random
from pathlib import Path

FOLDER = Path(__file__).parent

# department: category: product: (price, chance of being bought on its own)
CATALOGUE = {
    "Fresh": {
        "Dairy": {"whole milk": (1.2, 0.3), "oat milk": (1.9, 0.06), "butter": (2.4, 0.1), "parmesan": (3.8, 0.02)},
        "Produce": {"bananas": (1.1, 0.25), "apples": (2.0, 0.15), "limes": (0.9, 0.02), "avocados": (2.2, 0.04)},
        "Bakery": {"baguette": (1.3, 0.15), "rye bread": (2.6, 0.1), "crème brûlée": (3.1, 0.03)},
    },
    "Pantry": {
        "Pasta": {"spaghetti": (1.4, 0.04), "penne": (1.4, 0.04), "tomato sauce": (2.1, 0.03)},
        "Baking": {"flour": (1.0, 0.03), "sugar": (1.2, 0.04), "yeast": (0.6, 0.01)},
        "Snacks": {"tortilla chips": (2.0, 0.05), "salsa": (2.3, 0.01), "dark chocolate": (2.5, 0.1)},
    },
    "Drinks": {
        "Hot drinks": {"coffee beans": (7.5, 0.08), "green tea": (3.0, 0.05)},
        "Cold drinks": {"lager": (5.9, 0.08), "tonic water": (1.5, 0.02), "gin": (17.0, 0.01)},
    },
    "Household": {"Outdoor": {"charcoal": (6.0, 0.005), "firelighters": (2.8, 0.003)}},
}
# Products that are bought together, and the chance of that in each store.
HABITS = [
    (["spaghetti", "tomato sauce", "parmesan"], {"Harbour": 0.07, "Old Town": 0.07, "Station": 0.05}),
    (["flour", "sugar", "yeast", "butter"], {"Harbour": 0.02, "Old Town": 0.08, "Station": 0.01}),
    (["tortilla chips", "salsa", "avocados"], {"Harbour": 0.04, "Old Town": 0.03, "Station": 0.07}),
    (["gin", "tonic water", "limes"], {"Harbour": 0.06, "Old Town": 0.02, "Station": 0.02}),
    (["charcoal", "firelighters", "lager"], {"Harbour": 0.07, "Old Town": 0.0, "Station": 0.0}),
    (["coffee beans", "oat milk"], {"Harbour": 0.01, "Old Town": 0.01, "Station": 0.1}),
]
PRODUCTS = [
    (product, category, department, *figures)
    for department, categories in CATALOGUE.items()
    for category, products in categories.items()
    for product, figures in products.items()
]


def write(name: str, rows: list) -> None:
    with (FOLDER / name).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(rows)


def sales(rng: random.Random) -> None:
    rows, baskets = [("receipt", "date", "store", "product", "quantity")], []
    for receipt in range(1, 2001):
        store = rng.choice(["Harbour", "Old Town", "Station"])
        basket = {product for product, *_, chance in PRODUCTS if rng.random() < chance}
        for products, chances in HABITS:
            if rng.random() < chances[store]:
                basket |= {product for product in products if rng.random() < 0.85}
        day, sign = (datetime.date(2026, 3, 1) + datetime.timedelta(receipt // 70), -1 if rng.random() < 0.03 else 1)
        rows += [(f"R{receipt:04}", day, store, product, sign * rng.randint(1, 3)) for product in sorted(basket)]
        if basket and sign > 0:
            baskets.append(sorted(basket))
    write("sales.csv", rows)
    write("baskets.csv", baskets[:500])
    write("products.csv", [("product", "category", "department"), *(row[:3] for row in PRODUCTS)])
    write("prices.csv", [("product", "price"), *((row[0], row[3]) for row in PRODUCTS)])


def customers(rng: random.Random) -> None:
    """Four kinds of customer. Short contracts, falling use and calls to support make them leave."""
    kinds = [(23, 35, 32), (41, 92, 21), (44, 44, 6), (69, 21, 2)]
    header = ["customer_id", "age", "contract", "tenure_months", "monthly_spend", "data_gb", "support_calls"]
    rows = [[*header, *(f"minutes_{month}" for month in range(1, 5)), "churned"]]
    for number in range(1, 3501):
        age, spend, data = rng.choice(kinds)
        contract, tenure = rng.choice(["monthly", "monthly", "one year", "two years"]), rng.randint(1, 72)
        calls, minutes, change = int(rng.expovariate(0.6)), rng.uniform(200, 600), rng.gauss(0, 25)
        risk = 0.03 + (contract == "monthly") * (0.08 + 0.35 * (tenure < 12) + 0.4 * (change < -20)) + 0.3 * (calls > 3)
        usage = [round(rng.gauss(spend, 6), 2), "" if rng.random() < 0.02 else round(abs(rng.gauss(data, 3)), 1), calls]
        months = [round(minutes + change * month + rng.gauss(0, 8)) for month in range(4)]
        churned = "yes" if rng.random() < risk else "no"
        rows.append([f"C{number:04}", max(18, round(rng.gauss(age, 4))), contract, tenure, *usage, *months, churned])
    write("customers.csv", rows[:3001])
    write("current.csv", [row[:-1] for row in (rows[0], *rows[3001:])])


if __name__ == "__main__":
    sales(random.Random(0))
    customers(random.Random(0))
