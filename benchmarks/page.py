"""Benchmark rows as the tables of the manual's page."""

HEADER = (
    "| Job | Data | evenfold | MB | Speed-up over each peer | Target | Note |\n"
    "|---|---|--:|--:|---|---|---|"
)
MARKER = "<!-- What follows is written by `python -m benchmarks --page`. -->"


def ratios(row):
    ours = row["seconds"]["evenfold"]
    return {peer: seconds / ours for peer, seconds in row["seconds"].items() if peer != "evenfold"}


def targets(row):
    """Yield each target's peer, the speed-up aimed at, and the one measured."""
    measured = ratios(row)
    measured["fastest"] = min(measured.values(), default=None)
    for peer, aim in row["targets"].items():
        if measured.get(peer) is not None:
            yield peer, aim, measured[peer]


def line(row):
    seconds = row["seconds"]["evenfold"]
    cells = [
        row["job"],
        row["data"],
        f"{1000 * seconds:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s",
        f"{row['megabytes']['evenfold']:.0f}",
        ", ".join(f"{peer} {_times(ratio)}" for peer, ratio in ratios(row).items()),
        ", ".join(
            f"{aim:g}x {peer}: {'met' if found >= aim else '**missed**'}"
            for peer, aim, found in targets(row)
        ),
        row["remark"],
    ]
    return f"| {' | '.join(cells)} |"


def rewrite(path, suites):
    """Replace everything after the page's marker."""
    rows = [row for suite in suites.values() for row in suite.values()]
    lost = [
        r
        for r in rows
        if min(ratios(r).values(), default=1) < 1 or any(m < aim for _, aim, m in targets(r))
    ]
    parts = [path.read_text("utf-8").partition(MARKER)[0] + MARKER]
    sections = {"Where a peer wins or a target is missed": lost}
    for suite, named in suites.items():
        sections[suite.capitalize()] = [row for row in named.values() if row not in lost]
    for title, shown in sections.items():
        parts += [f"## {title}", "\n".join([HEADER, *map(line, shown)])]
    path.write_text("\n\n".join(parts) + "\n", "utf-8")


def _times(ratio):
    return f"{ratio:.0f}x" if ratio >= 10 else f"{ratio:.1f}x" if ratio >= 1.05 else f"{ratio:.2f}x"
