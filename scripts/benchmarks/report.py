"""Turns samples into the tables and the chart of docs/performance.md."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import median

from harness import US, Bench, Fact, Row, Sample

DOCS = Path(__file__).resolve().parents[2] / "docs"


@dataclass
class Measured:
    """A row in one state of the page cache."""

    row: Row
    state: str
    samples: dict[str, list[Sample]]

    @property
    def targets(self) -> Mapping[str, float]:
        return self.row.cold_targets if self.state == "cold" else self.row.targets

    def seconds(self, name: str) -> float:
        return median(sample.seconds for sample in self.samples[name])

    def megabytes(self, name: str) -> float:
        return max(sample.megabytes for sample in self.samples[name])

    def ratio(self, peer: str) -> float:
        return self.seconds(peer) / self.seconds(US)

    def figure(self, name: str) -> str:
        """The median, with half the range as its spread."""
        times, middle = [sample.seconds for sample in self.samples[name]], self.seconds(name)
        spread = f" ±{(max(times) - min(times)) / 2 / middle:.0%}" if len(times) > 1 else ""
        return f"{_number(self.row.amount / middle if self.row.amount else middle)} {self.row.unit}{spread}"

    def verdicts(self, name: str) -> str:
        row, goals = self.row, []
        if name in self.targets:
            goals.append((f"{self.targets[name]:g}×", self.ratio(name) >= self.targets[name]))
        if name == US and row.max_seconds:
            goals.append((f"under {row.max_seconds:g} s", self.seconds(US) < row.max_seconds))
        if name == US and row.max_megabytes:
            goals.append((f"under {row.max_megabytes:.0f} MB", self.megabytes(US) < row.max_megabytes))
        return "; ".join(_verdict(*goal) for goal in goals)


@dataclass
class Result:
    measured: list[Measured]
    facts: list[Fact]


def save(folder: Path, name: str, bench: Bench) -> Result:
    result = Result([Measured(row, state, dict(samples)) for (row, state), samples in bench.samples.items()], bench.facts)
    folder.mkdir(exist_ok=True)
    (folder / f"{name}-{bench.scale:g}.json").write_text(json.dumps(asdict(result)))
    return result


def load(folder: Path, name: str, scale: float) -> Result:
    path = folder / f"{name}-{scale:g}.json"
    saved = json.loads(path.read_text()) if path.exists() else {"measured": [], "facts": []}
    measured = [
        Measured(Row(**m["row"]), m["state"], {name: [Sample(**s) for s in samples] for name, samples in m["samples"].items()})
        for m in saved["measured"]
    ]
    return Result(measured, [Fact(**fact) for fact in saved["facts"]])


def _number(value: float) -> str:
    return f"{float(f'{value:.3g}'):,.0f}" if value >= 100 else f"{value:.3g}"


def _verdict(goal: str, met: bool) -> str:
    return f"{goal}: met" if met else f"{goal}: **missed**"


def _table(lines: Sequence[Sequence[str]]) -> str:
    head, *body = lines
    return "".join(f"| {' | '.join(cells)} |\n" for cells in [head, ["---"] * len(head), *body]) if body else ""


def _lines(m: Measured, title: str, judged: bool) -> Iterator[list[str]]:
    for name, samples in m.samples.items():
        first, ratio = (title, "") if name == US else ("", f"{_number(m.ratio(name))}×")
        costs = [f"{median(sample.cpu for sample in samples):.2f}", f"{m.megabytes(name):.0f}"]
        yield [first, name, m.figure(name), ratio, m.verdicts(name) if judged else "", *costs]


def tables(results: Sequence[Result], larger: Sequence[Result]) -> str:
    tenfold = {m.row.title: m for result in larger for m in result.measured}
    rates = [["work", "reader", "median", "arrayfs is", "target", "CPU s", "peak MB"]]
    facts = [["figure", "measured", "target"]]
    for result in results:
        for m in result.measured:
            rates += _lines(m, m.row.title + (", cold" if m.state == "cold" else ""), judged=True)
            if m.state == "warm" and m.row.title in tenfold:
                rates += _lines(tenfold[m.row.title], "that at ten times the size", judged=False)
        for fact in result.facts:
            goal = "" if fact.most is None else _verdict(f"at most {fact.most:g}", fact.value <= fact.most)
            facts.append([fact.title, f"{_number(fact.value)} {fact.unit}", goal])
    return "\n".join(filter(None, [_table(rates), _table(facts)]))


def publish(results: Sequence[Result], larger: Sequence[Result]) -> None:
    page = DOCS / "performance.md"
    between_marks = re.compile(r"(?<=<!-- results -->\n).*(?=<!-- end of results -->)", re.DOTALL)
    page.write_text(between_marks.sub(lambda _: tables(results, larger), page.read_text()))
    _draw([m for result in results for m in result.measured if m.state == "warm"], DOCS / "performance.svg")


def _draw(measured: Sequence[Measured], path: Path) -> None:
    """A bar for each ratio that has a target, and a tick at the target."""
    import matplotlib
    from matplotlib.figure import Figure

    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": US, "font.size": 8})
    bars = [
        (f"{m.row.title} / {peer}", m.ratio(peer), goal)
        for m in measured
        for peer, goal in m.row.targets.items()
        if peer in m.samples
    ]
    labels, ratios, goals = zip(*bars, strict=True)
    places = range(len(bars))
    figure = Figure(figsize=(10, 0.24 * len(bars) + 0.8), layout="constrained")
    axes = figure.subplots()
    colours = ["#2a7ab0" if ratio >= goal else "#d9822b" for _, ratio, goal in bars]
    axes.barh(places, [ratio - 1 for ratio in ratios], left=1, color=colours, tick_label=labels)
    axes.scatter(goals, places, marker="|", color="black", zorder=3)
    for place, (_, ratio, goal) in enumerate(bars):
        axes.annotate(f" {_number(ratio)}×", (max(ratio, goal, 1), place), va="center")
    axes.axvline(1, color="grey", linewidth=0.5)
    axes.set(xscale="log", xlim=(min(*ratios, *goals) / 1.3, max(ratios) * 2), ylim=(len(bars) - 0.4, -0.6))
    axes.xaxis.set_major_formatter("{x:g}×")
    axes.set_xlabel("the speed of arrayfs over the peer's; | is the target, orange a miss")
    figure.savefig(path, metadata={"Date": None, "Creator": None})
