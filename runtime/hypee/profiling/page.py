"""A profile as one page, with no scripts and nothing to fetch."""

from html import escape

from hypee.profiling.charts import exits_chart, tradeoff_chart
from hypee.profiling.profile import Profile
from hypee.profiling.tables import Table, tables, title
from hypee.report import printable

STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #1b1f24; background: #fff;
       max-width: 920px; margin: 2em auto; padding: 0 1em; overflow-wrap: anywhere }
h1 { font-size: 1.5em; margin-bottom: 0.2em }
h2 { font-size: 1.1em; margin: 1.8em 0 0.2em }
p { margin: 0.2em 0 0.6em; color: #4a525c }
svg { width: 100%; font-size: 12px }
text { fill: #1b1f24; paint-order: stroke; stroke: #fff; stroke-width: 3px }
.tables { display: flex; flex-wrap: wrap; gap: 1.4em 3em; align-items: start; overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; white-space: nowrap }
th, td { padding: 0.15em 0.7em; text-align: right; border-bottom: 1px solid #e3e6ea }
tr > :first-child { text-align: left; padding-left: 0 }
"""


def _tables(*shown: Table) -> str:
    def row(cells: list[str], tag: str) -> str:
        return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in cells)}</tr>"

    html = (
        f"<table>{row(t[0], 'th')}{''.join(row(r, 'td') for r in t[1:])}</table>" for t in shown
    )
    return f'<div class="tables">{"".join(html)}</div>'


def page(profile: Profile) -> str:
    costs, savings, device, *detection = tables(profile)
    tradeoff = "<p>Pass a table of the true events with --truth to see this.</p>"
    if detection:
        tradeoff = (
            f"<p>Up and to the right is better.</p>{tradeoff_chart(profile)}{_tables(*detection)}"
        )
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>hypee profile: {escape(printable(profile["audio"]))}</title>
<link rel="icon" href="data:,">
<style>{STYLE}</style>
<h1>{profile["macs_saved"]:.0%} of the MACs and {profile["cpu_saved"]:.0%} of the CPU saved</h1>
<p>{escape(printable(title(profile)))}.</p>
<h2>Exits along the recording</h2>
<p>Each column shows where its hops were answered. Point at an event to see its label.</p>
{exits_chart(profile)}
<h2>Where the time goes</h2>
{_tables(costs, savings, device)}
<h2>Detection against cost</h2>
{tradeoff}
</html>
"""
