"""Generated tables, and trees as plain values."""

import random

SCHEMA = "x double, n int, colour string, shape string, label string"
NAMES = ["x", "n", "colour", "shape"]
CATEGORICAL = [False, False, True, True]


def random_rows(seed, n=400, classes="ab"):
    """Rows of (values, label), with gaps, in which every column says something of the label."""
    rng = random.Random(seed)
    effects = {value: rng.gauss(0, 1) for value in [*"rgbyk", "box", "ball", "cone", None]}
    rows = []
    for _ in range(n):
        x, count = round(rng.uniform(-3, 3), 1), rng.randrange(8)
        colour, shape = rng.choice([*"rgbyk", None]), rng.choice(["box", "ball", "cone"])
        level = x * (count % 3 - 1) + effects[colour] + effects[shape] + rng.gauss(0, 0.7)
        rows.append(((None if rng.random() < 0.1 else x, count, colour, shape), classes[int(level) % len(classes)]))
    return rows


def frame_of(spark, rows):
    return spark.createDataFrame([(*values, label) for values, label in rows], SCHEMA)


def nested(parents, features, counts, classes, node=0):
    """Give a tree in the naive twin's form."""
    below = [nested(parents, features, counts, classes, child) for child, above in enumerate(parents) if above == node]
    own = tuple((name, round(count)) for name, count in zip(classes, counts[node], strict=True) if count)
    return own, features[node] if below else None, tuple(sorted(below, key=repr))


def shape_of(model):
    rows = sorted(model.nodes.collect())
    features = [row.feature and NAMES.index(row.feature) for row in rows]
    return nested([row.parent for row in rows], features, [row.counts for row in rows], model.target.names)
