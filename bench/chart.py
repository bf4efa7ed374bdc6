"""Draws figures as bars on a logarithmic scale, to the right where Kiln is ahead."""

import math
from html import escape

from bench.figures import Figure

WIDTH, TOP, LINE = 920, 64, 36
EVEN = 522  # Where Kiln and its peer are level.
DOUBLING = 34  # The width of a factor of two.
LEAST, MOST = 1 / 32, 128
AHEAD, BEHIND, INK, FAINT = "#1a7f64", "#c2571a", "#1f2328", "#656d76"


def position(advantage: float) -> float:
    return round(EVEN + DOUBLING * math.log2(min(max(advantage, LEAST), MOST)), 1)


def text(x: float, y: float, label: str, anchor: str = "start", colour: str = INK) -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}" fill="{colour}">{escape(label)}</text>'


def rule(x: float, top: float, bottom: float, colour: str) -> str:
    return f'<path d="M{x} {top}V{bottom}" stroke="{colour}"/>'


def bar(figure: Figure, top: float) -> list[str]:
    left, right = sorted([EVEN, position(figure.advantage)])
    colour = AHEAD if figure.advantage >= 1 else BEHIND
    return [
        text(16, top + 14, figure.work),
        text(16, top + 29, f"beside {figure.beside}", colour=FAINT),
        f'<rect x="{left}" y="{top + 9}" width="{right - left:.1f}" height="18" fill="{colour}"/>',
        text(WIDTH - 16, top + 22, figure.ratio(), "end"),
    ]


def draw(figures: list[Figure], machine: str) -> str:
    bottom = TOP + LINE * len(figures)
    shapes = [
        f'<rect width="{WIDTH}" height="{bottom + 36}" fill="white"/>',
        text(16, 26, "How many times as fast Kiln is. Left of 1, it is slower."),
        text(16, bottom + 22, machine, colour=FAINT),
    ]
    for power in range(int(math.log2(LEAST)), int(math.log2(MOST)) + 1):
        x = position(2.0**power)
        label = f"{2**power}" if power >= 0 else f"1/{2**-power}"
        shapes.append(rule(x, TOP, bottom, "#d8dee4" if power else FAINT))
        shapes.append(text(x, TOP - 8, label, "middle", FAINT))
    for index, figure in enumerate(figures):
        shapes += bar(figure, TOP + LINE * index)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + 36}" '
        'font-family="sans-serif" font-size="12">\n' + "\n".join(shapes) + "\n</svg>\n"
    )
