"""Systems and targets: one symbolic form, from which the NumPy, torch and Numba code is generated.

- Reading: `tracing` and `printing` turn functions and SymPy into text; `tokens`, `expressions` and `scope` parse it.
- Systems: `equations` are symbolic, `dynamics` adds the parameters' values, and `system` the attractor.
- Targets: `inequalities` solves each comparison for `halfspaces`, and `walls` joins them for `targets`.
- What lies between nodes: `intervals` bounds expressions, `scanning` cuts lines by those bounds, and `crossings`,
  `sheets`, `features`, `irregularities` and `jumps` say what was found.
"""
