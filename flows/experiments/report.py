"""A result as one HTML page that needs no other file. Whatever a model wrote stays text."""

import base64
import importlib.util
import io
from collections.abc import Sequence
from html import escape

from cogg.flows.experiments.plan import Cell, Chart, Name, Result, Row
from cogg.kernel.values import format_duration

NO_PLOTS = 'Plots need cogg\'s `plots` extra: `pip install ".[plots]"` in its checkout.'
_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1c2430; max-width: 64rem; margin: 2rem auto; padding: 0 1rem }
h1 { margin-bottom: 0 } .answer { font-size: 1.15rem; font-weight: 600 } .about { color: #566070 }
.plots { display: flex; flex-wrap: wrap; gap: 1rem } img { width: 31rem; max-width: 100% }
.table { overflow-x: auto; margin: 1rem 0 } table { border-collapse: collapse; font-size: .9rem }
th, td { text-align: left; vertical-align: top; padding: .3rem .7rem; border-bottom: 1px solid #d8dde4 }
"""
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
_MARKERS = "ox^sD"


def can_plot() -> bool:
    return importlib.util.find_spec("matplotlib") is not None


def page(result: Result) -> str:
    plan = result.plan
    size = f"{plan.trials} trials"
    if plan.name is Name.RHYTHM:
        size = f"{format_duration(plan.duration)} of {'virtual' if plan.virtual else 'real'} time"
    about = [*(f"{name}: {model}" for name, model in result.models.items()), size, f"seed {plan.seed}"]
    about += [f"took {result.seconds:,.0f} s", f"cost {result.cost:.4g}"]
    plots = "".join(map(_image, result.charts)) if can_plot() else f"<p>{escape(NO_PLOTS)}</p>"
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<title>cogg experiment {plan.name}</title>
<style>{_STYLE}</style>
<h1>{plan.name.capitalize()}</h1>
<p class="about">{escape(" · ".join(about))}</p>
<p>{escape(result.question)}</p>
<p class="answer">{escape(result.answer)}</p>
{_table(result.measures)}
<div class="plots">{plots}</div>
<details><summary>All {len(result.data)} rows, as in {plan.name}.json</summary>{_table(result.data)}</details>
</html>
"""


def written(cell: Cell) -> str:
    if isinstance(cell, bool):
        return "yes" if cell else "no"
    return "" if cell is None else f"{cell:g}" if isinstance(cell, float) else str(cell)


def _table(rows: Sequence[Row]) -> str:
    if not rows:
        return ""
    head = "".join(f"<th>{escape(column.replace('_', ' '))}</th>" for column in rows[0])
    body = ("".join(f"<td>{escape(written(row[column]))}</td>" for column in rows[0]) for row in rows)
    return f'<div class="table"><table><tr>{head}</tr>{"".join(f"<tr>{it}</tr>" for it in body)}</table></div>'


def _image(chart: Chart) -> str:
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator

    figure = Figure(figsize=(5.6, 3.4), layout="constrained")
    axes = figure.subplots()
    drawn = {name: points for name, points in chart.series.items() if points}
    for place, (name, points) in enumerate(drawn.items()):
        xs, ys, marker = [x for x, _ in points], [y for _, y in points], _MARKERS[place % len(_MARKERS)]
        if chart.kind == "bars":
            width = 0.7 / len(drawn)
            centres = [at + (place - (len(drawn) - 1) / 2) * width for at in range(len(xs))]
            axes.bar_label(axes.bar(centres, ys, width, label=name), fmt="%.3g")
            axes.set_xticks(range(len(xs)), map(str, xs))
        else:
            axes.plot(xs, ys, marker=marker, markersize=4, linestyle="-" if chart.kind == "lines" else "", label=name)
            axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(title=chart.title, xlabel=chart.x, ylabel=chart.y)
    axes.set_ylim(0, 1.12 * max((y for points in drawn.values() for _, y in points), default=0) or 1)
    axes.spines[["top", "right"]].set_visible(False)
    if len(chart.series) > 1 and drawn:
        figure.legend(loc="outside lower center", ncols=len(drawn), frameon=False)
    figure.savefig(svg := io.BytesIO(), format="svg")
    return (
        f'<img alt="{escape(chart.title)}" src="data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}">'
    )
