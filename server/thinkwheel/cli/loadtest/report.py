"""A load test's report, as data and as a table."""

from typing import Any

from ..wording import aligned
from .tally import Durations, Tally

PERCENTILES = (50, 90, 99)
BUSY_SHARE = 0.8
_COLUMNS = [*(f"p{percent}" for percent in PERCENTILES), "max"]


def report_of(tally: Tally) -> dict[str, Any]:
    by_function = sorted(tally.calls_by_function.items())
    troubles = sorted(tally.troubles.items(), key=lambda item: -item[1].count)
    return {
        "seconds": round(tally.seconds, 3),
        "clients": tally.clients,
        "joins": _summary(tally.joins),
        "calls": _summary(tally.calls),
        "calls_by_function": {name: _summary(durations) for name, durations in by_function},
        "frame_gaps": _summary(tally.frame_gaps),
        "bytes_received": tally.bytes_received,
        "bytes_sent": tally.bytes_sent,
        "errors": [{"where": where, "code": code, **vars(t)} for (where, code), t in troubles],
        "tester_cpu_share": round(tally.cpu_seconds / (tally.seconds or 1), 3),
    }


def as_table(report: dict[str, Any]) -> str:
    seconds, joined = report["seconds"] or 1, report["joins"]["count"]
    summaries = {
        "joins": report["joins"],
        "calls": report["calls"],
        **{f"  {name}": summary for name, summary in report["calls_by_function"].items()},
        "frame gaps": report["frame_gaps"],
    }
    times = [["", "count", *(f"{column} ms" for column in _COLUMNS)]]
    times += [
        [name, f"{summary['count']:,}", *(_figure(summary[f"{c}_ms"]) for c in _COLUMNS)]
        for name, summary in summaries.items()
    ]
    traffic = [["", "bytes", "a second", "for each client"]]
    for way in ("received", "sent"):
        total = report[f"bytes_{way}"]
        figures = (total, total / seconds, total / seconds / (joined or 1))
        traffic.append([way, *(f"{figure:,.0f}" for figure in figures)])
    errors = [
        # The text is the server's, and must not be able to steer a terminal.
        f"{e['count']:,} x {e['where']}: {ascii(e['code'])[1:-1]}, such as {e['example']!r}"
        for e in report["errors"]
    ]
    share = report["tester_cpu_share"]
    load = f"The tester used {share:.0%} of a core."
    if share > BUSY_SHARE and joined:
        load += " These times include its own delays: split the clients among several testers."
    return "\n\n".join(
        [
            f"{joined:,} of {report['clients']:,} clients joined; ran for {seconds:.1f} s.",
            aligned(times, to_right=range(1, len(times[0]))),
            aligned(traffic, to_right=range(1, len(traffic[0]))),
            "\n".join(["Errors:", *errors]) if errors else "No errors.",
            load,
        ]
    )


def _summary(durations: Durations) -> dict[str, float | None]:
    figures = [*map(durations.percentile, PERCENTILES), durations.longest]
    return {"count": durations.count} | {
        f"{column}_ms": round(1000 * figure, 3) if durations.count else None
        for column, figure in zip(_COLUMNS, figures, strict=True)
    }


def _figure(milliseconds: float | None) -> str:
    return "-" if milliseconds is None else f"{milliseconds:,.1f}"
