"""The tuned numbers that decide a status of the `learned` method, or whether a value of V is given."""

REACHED = 1e-12
"""A direction in which the attractor's correlation matrix has a smaller variance gets no noise, up to rounding."""

STALLED = 1e-3
"""Training on the residual ends a hundred times below this held-out residual where V is smooth."""

KNOWN = 0.05
"""V is not given where its error exceeds this part of its usual size. The paper's recipe just meets it."""

BARRIER_TOLERANCE = 0.9e-3
"""The promise is 0.1 %, of which a tenth is left for the instanton's own error."""

PREFACTOR_TOLERANCE = 0.9e-2
"""The promise is 1 %, of which a tenth is left for the instanton's own error."""

ARRIVED = 1e-6
"""An exit path starts and ends this near its fixed points, in box widths. The prefactor is off by about as much."""

SAME_PLACE = 0.2
"""The network's saddle or exit point stands for the instanton's if it lies within this many box widths."""

ON_WALL = 1e-8
"""The largest misfit of Lagrange's conditions at a minimum of V on a wall. The root finder gets far below it."""

LEAVES_BOX = 0.02
"""A path this many box widths outside the box has left it. One that ends on the box's edge has not."""

DENSITY_TOLERANCE = 1e-5
"""The relative error of V up to which C is given. C needs the Hessian, whose error is about a hundred times larger."""

RESTING = 0.03
"""A path rests at a saddle if the drift falls below this part of the attractor's weakest pull."""
