"""The tables of a study and the meaning of their columns. Each also has `param_NAME` for every swept parameter."""

_TIME = ("tau", "log10_tau", "rel_error")
_RUN = ("recipe", "n_points", "seed")
_SPREADS = tuple(f"{name}_{kind}" for name in ("e_V", "e_l") for kind in ("mean", "std", "published"))

TABLES = {
    "answers": ("system", "exit", "eps", *_TIME, "method", "agreement", "status", "note"),
    "exit_times": ("system", "exit", "eps", "method", *_TIME, "status", "note"),
    "prefactors": (
        "system",
        "exit",
        "method",
        "regime",
        "paths",
        "barrier",
        "prefactor",
        "eps_power",
        "status",
        "note",
    ),
    "channels": ("system", "exit", "regime", "barrier", "prefactor", "eps_power", "attractor", "exit_point", "note"),
    "networks": ("system", "exit", *_RUN, "barrier", "prefactor", "status", "note"),
    "errors": ("system", *_RUN, "e_V", "e_l", "residual", "seconds"),
    "error_summary": ("system", "recipe", "n_points", "seeds", *_SPREADS, "seconds", "source"),
}

LONG_NAMES = {
    "system": "name of the system",
    "exit": "name of the exit",
    "eps": "noise intensity",
    "tau": "mean exit time",
    "log10_tau": "decimal logarithm of the mean exit time",
    "rel_error": "one relative standard error, or the PDE's discretisation error",
    "method": "method",
    "agreement": "whether independent methods agree",
    "status": "status",
    "note": "cause and remedy",
    "regime": "regime of the exit",
    "paths": "number of paths of least action",
    "barrier": "exponent of the exit time",
    "prefactor": "prefactor of the exit time",
    "eps_power": "power of eps in the prefactor",
    "attractor": "the stable fixed point",
    "exit_point": "where the most probable path ends",
    "recipe": "training recipe",
    "n_points": "size of the collocation set",
    "seed": "seed of the network",
    "seeds": "number of networks",
    "e_V": "largest squared error of V, over the largest square of V",
    "e_l": "largest squared error of l, over the largest square of l",
    "residual": "root-mean-square Hamilton-Jacobi residual on held-out points",
    "seconds": "CPU time of training, in seconds",
    "source": "where the published values come from",
    **{name: f"{name[:3]}: {name[4:]}" for name in _SPREADS},
}
