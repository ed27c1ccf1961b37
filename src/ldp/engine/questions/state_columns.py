"""The columns of the tables `states` and `rates`, which `states.nc` holds too."""

from ldp.engine.interfaces import EPS, METHOD, VERDICT, Column

_NUMBERS = {"rel_error": Column("estimated relative error")} | METHOD | VERDICT
_STATE = {"state": Column("name of the state", ""), "position": Column("its stable fixed point", "")}
_LEVEL = {"level": Column("global quasipotential at the state, 0 at the deepest", quantity="eps")}
_OCCUPANCY = {"occupancy": Column("stationary chance of its basin"), "log10_occupancy": Column("its decimal logarithm")}
_EDGE = {"from": Column("the state that is left", ""), "to": Column("the state that is reached next", "")}
_RATE = {"rate": Column("transitions per unit of time spent in `from`"), "log10_rate": Column("its decimal logarithm")}
COLUMNS = {"states": _STATE | _LEVEL | EPS | _OCCUPANCY | _NUMBERS, "rates": _EDGE | EPS | _RATE | _NUMBERS}
