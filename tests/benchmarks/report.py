"""Showing results: a table for each workload, and one chart of the ratios."""

CHARTED = {
    ("station", "cpu_ms_per_tick"): "station: CPU",
    ("station", "rss_mb"): "station: memory",
    ("crowd", "cpu_ms_per_tick"): "crowd: CPU",
    ("crowd", "bytes_per_client_tick"): "crowd: bytes",
    ("matches", "cpu_ms_per_tick"): "matches: CPU",
    ("calls", "cpu_us_per_call"): "calls: CPU",
    ("thinks", "ns_per_think"): "thinks: CPU (to SimPy)",
}


def print_table(workload, rows):
    print(f"\n{workload:<24}" + "".join(f"{row['peer']:>26}" for row in rows))
    keys = {key: None for row in rows for key in row if key not in ("peer", "workload")}
    for key in keys:
        print(f"{key:<24}" + "".join(f"{_cell(row, rows[0], key):>26}" for row in rows), flush=True)


def _cell(row, base, key):
    if key not in row:
        return "-"
    ratio = f" ({row[key] / base[key]:.3g} x)" if row is not base and base.get(key) else ""
    return f"{row[key]:g}{ratio}"


def write_chart(path, results):
    ratios = {
        label: results[workload][1][key] / results[workload][0][key]
        for (workload, key), label in CHARTED.items()
        if workload in results
    }
    left, top, pitch = 180, 60, 30
    unit = 440 / max(1, *ratios.values())
    bottom = top + pitch * len(ratios)
    shapes = [
        '<rect width="100%" height="100%" fill="#fff"/>',
        '<text x="12" y="24" font-weight="bold">Thinkwheel as a share of Colyseus. '
        "Shorter is better.</text>",
        f'<path d="M{left + unit:.0f} {top - 6}V{bottom}" stroke="#555" stroke-dasharray="4"/>',
        f'<text x="{left + unit:.0f}" y="{top - 12}" text-anchor="middle">the peer</text>',
    ]
    for index, (label, ratio) in enumerate(ratios.items()):
        y, width, colour = top + pitch * index, unit * ratio, "#2a7f62" if ratio <= 1 else "#c2571a"
        shapes += [
            f'<text x="{left - 10}" y="{y + 15}" text-anchor="end">{label}</text>',
            f'<rect x="{left}" y="{y}" width="{width:.0f}" height="20" fill="{colour}"/>',
            f'<text x="{left + width + 6:.0f}" y="{y + 15}">{ratio:.2f} x</text>',
        ]
    size = f'width="690" height="{bottom + 10}"'
    font = 'font-family="sans-serif" font-size="14"'
    header = f'<svg xmlns="http://www.w3.org/2000/svg" {size} {font}>'
    path.write_text("\n".join([header, *shapes, "</svg>", ""]))
