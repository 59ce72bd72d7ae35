"""The basket benchmarks. Each public function is a case."""

from dataclasses import replace
from functools import partial

import sparkmine as sm
from benchmarks import basket_work as work
from benchmarks.bench import Bench, Result

ITEMSETS = ["array_sort(items)", "count"]
RULES = ["array_sort(antecedent)", "consequent", "confidence"]
MLLIB_PARTITIONS = (16, 2)


def _public(bench: Bench, name: str) -> str:
    return bench.table(name, partial(work.from_text, bench.public(f"baskets/{name}.dat")))


def _mllib(bench: Bench, path: str, support: float, needed: float) -> Result | None:
    variants = {f"{n} partitions": partial(work.mllib_mine, path, support, n) for n in MLLIB_PARTITIONS}
    return bench.peer("MLlib", variants, needed, partial(work.mllib_mine, bench.baskets(20_000), 0.003, 2))


def _pyfim(bench: Bench, path: str, support: float, kind: str, needed: float) -> Result | None:
    target = {"all": "s", "closed": "c", "maximal": "m"}[kind]
    variants = {name: partial(work.pyfim_mine, name, target, path, support) for name in ("fpgrowth", "eclat")}
    return bench.peer("pyfim", variants, needed)


def _both_miners(bench: Bench, label: str, path: str, support: float, target: float) -> None:
    growth = bench.run(partial(work.mine, sm.FPGrowth(min_support=support), path))
    apriori = bench.run(partial(work.mine, sm.Apriori(min_support=support), path))
    mllib = _mllib(bench, path, support, max(target * growth.seconds, 10 * apriori.seconds))
    bench.faster(f"FP-growth, {label}, {support}", growth, mllib, target, ITEMSETS)
    bench.faster(f"Apriori, {label}, {support}", apriori, mllib, 10, ITEMSETS)


def sparse(bench: Bench) -> None:
    for name in ("retail", "T10I4D100K"):
        _both_miners(bench, name, _public(bench, name), 0.0001, 25)


def dense(bench: Bench) -> None:
    for name, support in (("chess", 0.45), ("mushroom", 0.05)):
        path = _public(bench, name)
        ours = bench.run(partial(work.mine, sm.FPGrowth(min_support=support), path))
        bench.faster(
            f"FP-growth, {name}, {support}", ours, _mllib(bench, path, support, 1.5 * ours.seconds), 1.5, ITEMSETS
        )
        apriori = bench.run(partial(work.mine, sm.Apriori(min_support=support), path), runs=1)
        bench.faster(f"Apriori, {name}, {support}", apriori, replace(ours, name="our FP-growth"), None, ITEMSETS)


def million(bench: Bench) -> None:
    _both_miners(bench, "1M generated", bench.baskets(1_000_000), 0.001, 50)


def four_million(bench: Bench) -> None:
    path = bench.baskets(4_000_000)
    for kind in ("all", "closed", "maximal"):
        ours = bench.run(partial(work.mine, sm.FPGrowth(min_support=0.0005, kind=kind), path))
        peer = _pyfim(bench, path, 0.0005, kind, 2 * ours.seconds)
        bench.faster(f"FP-growth, {kind}, 4M generated, 0.0005", ours, peer, 2, ITEMSETS)


def mining_alone(bench: Bench) -> None:
    path = bench.baskets(4_000_000)
    ours = bench.run(partial(work.mine, sm.FPGrowth(min_support=0.0005), path))
    variants = [partial(work.pyfim_mine, name, "s", path, 0.0005) for name in ("fpgrowth", "eclat")]
    peers = [peer for variant in variants if (peer := bench.peer("pyfim's mining alone", {"": variant}, 300))]
    alone = [replace(peer, timing=replace(peer.timing, seconds=peer.timing.figures)) for peer in peers]
    fastest = min(alone, key=lambda peer: peer.seconds, default=None)
    bench.faster("FP-growth, 4M generated, 0.0005", ours, fastest, 2, ITEMSETS)


def forty_million(bench: Bench) -> None:
    for name, miner in (("FP-growth", sm.FPGrowth(min_support=0.0005)), ("Apriori", sm.Apriori(min_support=0.005))):
        small, large = (partial(work.mine, miner, bench.baskets(n)) for n in (4_000_000, 40_000_000))
        bench.tenfold(f"{name}, 40M generated, {miner.min_support}", small, large)


def condensed(bench: Bench) -> None:
    path = _public(bench, "chess")
    for kind in ("closed", "maximal"):
        ours = bench.run(partial(work.mine, sm.FPGrowth(min_support=0.3, kind=kind), path))
        bench.within(f"FP-growth, {kind}, chess, 0.3", ours, _pyfim(bench, path, 0.3, kind, 60), 2, ITEMSETS, slack=2)


def apriori_order(bench: Bench) -> None:
    def without_reading(result: Result) -> Result:
        reading = result.timing.figures["seconds"]["reading baskets"]
        return replace(result, timing=replace(result.timing, seconds=result.seconds - reading))

    path, mine = bench.baskets(1_000_000), partial(work.mine, sm.Apriori(min_support=0.001))
    shuffled = without_reading(bench.run(partial(mine, path), "shuffled"))
    ordered = partial(mine, bench.table("quest-sorted", partial(work.sorted_copy, path)))
    for label, variant in (("sorted", ordered), ("in 1,000 partitions", partial(mine, path, partitions=1000))):
        bench.within(f"Apriori, 1M {label}, read aside", without_reading(bench.run(variant)), shuffled, 1.5, ITEMSETS)


def top_k(bench: Bench) -> None:
    inputs = {name: _public(bench, name) for name in ("retail", "chess")} | {"1M generated": bench.baskets(1_000_000)}
    for name, path in inputs.items():
        top = bench.run(partial(work.mine, sm.FPGrowth(top_k=10_000), path))
        miner = sm.FPGrowth(min_count=top.timing.figures["thresholds"]["min_count"])
        bench.within(
            f"`top_k=10000`, {name}", top, bench.run(partial(work.mine, miner, path), "at the count it finds"), 2
        )


def must_include(bench: Bench) -> None:
    path, rare = _public(bench, "retail"), 333  # It is in 30 baskets.
    ours = bench.run(partial(work.mine, sm.FPGrowth(min_count=3, must_include=[rare]), path))
    everything = partial(work.mine, sm.FPGrowth(min_count=3), path, keep=f"array_contains(items, {rare})")
    bench.faster(
        "`must_include` one rare item, retail, count 3",
        ours,
        bench.run(everything, "mining all, then filtering"),
        5,
        ITEMSETS,
    )


def rules(bench: Bench) -> None:
    path = _public(bench, "retail")
    whole = bench.run(partial(work.mine_rules, path, 0.0001))
    variants = {f"{n} partitions": partial(work.mllib_mine_rules, path, 0.0001, n) for n in MLLIB_PARTITIONS}
    mllib = bench.peer("MLlib", variants, 10 * whole.seconds, partial(work.mllib_mine_rules, path, 0.005, 2))
    bench.faster("Rules, retail, 0.0001, confidence 0.5, from the baskets", whole, mllib, 10, RULES)


def rule_steps(bench: Bench) -> None:
    path, baskets, sample = _public(bench, "retail"), 88_162, 2000
    bench.ours.call(partial(work.fit_once, path, 0.0001))
    plain = bench.run(partial(work.rules, {}), "plain rules")
    fit = partial(work.mllib_fit_once, path, 0.0001)
    mllib = bench.peer("MLlib", {"": work.mllib_rules}, max(30, 10 * plain.seconds), fit)
    bench.faster("The rule step alone, from itemsets in memory", plain, mllib, None, RULES)
    for options in ({"measures": "all"}, {"prune_redundant": True}, {"max_p_value": 0.01}):
        label = ", ".join(f"`{name}={value}`" for name, value in options.items())
        bench.within(f"The same with {label}", bench.run(partial(work.rules, options)), plain, 2)

    ours = bench.run(partial(work.recommend, path))
    needed = max(60, 200 * ours.seconds * sample / baskets)
    if mllib := bench.peer("MLlib on 2,000, scaled up", {"": partial(work.mllib_recommend, path, sample)}, needed, fit):
        mllib = replace(mllib, timing=replace(mllib.timing, seconds=mllib.seconds * baskets / sample))
    bench.faster("Recommending from them, for all 88,162 baskets", ours, mllib, 200)


def segments(bench: Bench) -> None:
    path = bench.baskets(1_000_000)
    stores = bench.table("quest-stores", partial(work.in_segments, path, 500))
    by_store = bench.run(partial(work.mine, sm.FPGrowth(min_support=0.005, by=["store"]), stores))
    found = by_store.timing.figures["counts"]["itemsets"]
    with_as_many = bench.run(partial(work.mine, sm.FPGrowth(top_k=found), path), runs=1)
    miner = sm.FPGrowth(min_count=with_as_many.timing.figures["thresholds"]["min_count"])
    whole = bench.run(partial(work.mine, miner, path), "one run")
    sizes = f"{found:,} and {whole.timing.figures['counts']['itemsets']:,} itemsets"
    bench.within("500 segments of 1M generated, 0.005", by_store, whole, 2, sizes)
