"""What the pages that commands write have in common. None has a script or fetches anything."""

from html import escape

from hypee.report import Table, printable

STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #1b1f24; background: #fff;
       max-width: 920px; margin: 2em auto; padding: 0 1em; overflow-wrap: anywhere }
h1 { font-size: 1.5em; margin-bottom: 0.2em }
h2 { font-size: 1.1em; margin: 1.8em 0 0.2em }
p { margin: 0.2em 0 0.6em; color: #4a525c }
img, svg { width: 100%; font-size: 12px }
text { fill: #1b1f24; paint-order: stroke; stroke: #fff; stroke-width: 3px }
.tables { display: flex; flex-wrap: wrap; gap: 1.4em 3em; align-items: start; overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; white-space: nowrap }
th, td { padding: 0.15em 0.7em; text-align: right; border-bottom: 1px solid #e3e6ea }
tr > :first-child { text-align: left; padding-left: 0 }
"""


def html_tables(*shown: Table) -> str:
    def row(cells: list[str], tag: str) -> str:
        return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in cells)}</tr>"

    html = (
        f"<table>{row(t[0], 'th')}{''.join(row(r, 'td') for r in t[1:])}</table>" for t in shown
    )
    return f'<div class="tables">{"".join(html)}</div>'


def html_page(title: str, body: str) -> str:
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{escape(printable(title))}</title>
<link rel="icon" href="data:,">
<style>{STYLE}</style>
{body}
</html>
"""
