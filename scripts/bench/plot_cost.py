"""Redraws docs/images/cost.png from the first table of docs/clusters.md."""

from pathlib import Path

from matplotlib.figure import Figure

DOCS = Path(__file__).parents[2] / "docs"


def main() -> None:
    text = (DOCS / "clusters.md").read_text()
    table = text[text.index("\n|") :].strip().partition("\n\n")[0]
    header, _, *rows = ([*map(str.strip, line.split("|")[1:-1])] for line in table.splitlines())
    sides = [int(cell.removeprefix("L = ")) for cell in header[1:]]
    figure = Figure(figsize=(5.5, 3.6), layout="constrained")
    axes = figure.subplots()
    for label, *cells in rows:
        given = [(side, cell) for side, cell in zip(sides, cells, strict=True) if cell]
        x, y = [side for side, _ in given], [float(cell.lstrip("~")) for _, cell in given]
        colour = axes.loglog(x, y, label=label)[0].get_color()
        fills = ["white" if cell.startswith("~") else colour for _, cell in given]
        axes.scatter(x, y, c=fills, edgecolors=colour, zorder=3)
    axes.minorticks_off()
    axes.set_xticks(sides, map(str, sides))
    axes.set_yticks(ticks := [0.03, 0.1, 0.3, 1, 3], map(str, ticks))
    axes.set(xlabel="L", ylabel="ns per site per τ")
    axes.legend(title="open points are extrapolated", frameon=False, alignment="left")
    figure.savefig(DOCS / "images" / "cost.png", dpi=110)


if __name__ == "__main__":
    main()
