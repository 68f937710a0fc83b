"""A profile as one page."""

from html import escape

from hypee.pages import html_page, html_tables
from hypee.profiling.charts import exits_chart, tradeoff_chart
from hypee.profiling.profile import Profile
from hypee.profiling.tables import tables, title
from hypee.report import printable


def page(profile: Profile) -> str:
    costs, savings, device, *detection = tables(profile)
    tradeoff = "<p>Pass a table of the true events with --truth to see this.</p>"
    if detection:
        chart = tradeoff_chart(profile)
        tradeoff = f"<p>Up and to the right is better.</p>{chart}{html_tables(*detection)}"
    body = f"""\
<h1>{profile["macs_saved"]:.0%} of the MACs and {profile["cpu_saved"]:.0%} of the CPU saved</h1>
<p>{escape(printable(title(profile)))}.</p>
<h2>Exits along the recording</h2>
<p>Each column shows where its hops were answered. Point at an event to see its label.</p>
{exits_chart(profile)}
<h2>Where the time goes</h2>
{html_tables(costs, savings, device)}
<h2>Detection against cost</h2>
{tradeoff}"""
    return html_page(f"hypee profile: {profile['audio']}", body)
