"""Benchmark rows as Markdown."""

HEADER = (
    "| Job | Data | evenfold | MB | Speed-up over each peer | Target | Note |\n"
    "|---|---|--:|--:|---|---|---|"
)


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


def _times(ratio):
    return f"{ratio:.0f}x" if ratio >= 10 else f"{ratio:.1f}x" if ratio >= 1.05 else f"{ratio:.2f}x"
