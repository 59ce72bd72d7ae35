"""Cluster rows by k-means, and describe the clusters."""

from typing import Any

from sparkmine.cli.job import Job, JobOptions
from sparkmine.cli.printing import print_table, printable
from sparkmine.cluster.miner import KMeans
from sparkmine.options import pick
from sparkmine.storage.read_options import ReadOptions

_SHOWN = 20

GROUPS = {"job": JobOptions, "reading": ReadOptions, "k-means": KMeans}


def run(given: dict[str, Any]) -> None:
    miner = pick(KMeans, given)
    job = Job("kmeans", given, ("centers", "profiles"))
    from sparkmine.cluster.page import cluster_rows, separation

    with job.step("opening the input"):
        used = [*miner.features, *filter(None, [miner.weight])] if miner.features else None
        source = job.open_table(used, [name for name in miner.exclude if name not in (job.options.where or "")])
    with job.publishing(source) as draft:
        model = miner.fit(source.frame)
        job.record(model.summary, source, model.summary["counts"]["rows"])
        model.write(draft)

    counts, metrics, choices = (model.summary[part] for part in ("counts", "metrics", "choices"))
    print(
        printable(
            f"{counts['rows']:,} rows in {model.k:,} clusters{separation(metrics)}, on {', '.join(model.features)}"
        )
    )
    if counts["incomplete_rows"]:
        print(f"{counts['incomplete_rows']:,} rows with a missing value were left out; --fill would keep them")
    figures = "".join(
        f", {name} {metrics[name.lower()]:.2f}"
        for name in ("silhouette", "Hopkins")
        if metrics[name.lower()] is not None
    )
    print(
        f"SSE {model.sse:.6g}{figures}; "
        f"{'settled' if model.converged else 'not settled'} after {model.n_iter} updates from all rows"
    )
    if len(choices) > 1:
        print_table("Choosing k, by silhouette", list(choices[0]), [list(choice.values()) for choice in choices])
    print_table(
        "The largest clusters" if model.k > _SHOWN else "Clusters",
        ["cluster", "rows", "share", "spread", "traits"],
        cluster_rows(model.clusters, _SHOWN),
    )
    job.say_where()
