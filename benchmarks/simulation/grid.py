"""The populations and designs that are simulated."""

from simulation.population import Cell

AMPLE = (
    Cell(100, 0.5, 0.8),
    Cell(100, 0.35, 0.9, ties=True),
    Cell(350, 0.1, 0.75),
    Cell(3500, 0.01, 0.85),
    Cell(10_000, 0.15, 0.9, ties=True),
    Cell(100, 0.5, 0.98),
    Cell(400, 0.1, 0.995),
    Cell(1000, 0.3, 0.9995),
    Cell(500, 0.2, 0.99, blind=0.02),
    Cell(200, 0.3, 0.8, weights="unequal"),
    Cell(600, 0.1, 0.99, weights="unequal", ties=True),
    Cell(300, 0.01, 0.85, weights="by class"),
    Cell(1000, 0.02, 0.97, weights="by class"),
    Cell(1500, 0.1, 0.85, weights="by score"),
    Cell(325, 0.3, 0.8, clusters="equal"),
    Cell(1100, 0.5, 0.85, clusters="equal", size=25),
    Cell(1200, 0.1, 0.9, clusters="unequal", ties=True),
    Cell(650, 0.5, 0.98, clusters="one class"),
    Cell(800, 0.3, 0.8, weights="unequal", clusters="unequal"),
    Cell(600, 0.3, 0.998, weights="unequal", clusters="equal"),
    Cell(1000, 0.02, 0.9, weights="by class", clusters="one class", ties=True),
)
"""Each class has, on average, at least 30 rows and 30 effective clusters."""

SMALL = (
    Cell(1000, 0.01, 0.9),
    Cell(200, 0.3, 0.85, weights="unequal", clusters="unequal", size=10),
)
"""Below those sizes a result comes with a warning, and no target applies."""

BOOTSTRAPPED = tuple(AMPLE[number] for number in (0, 2, 5, 9, 11, 14, 17))
