"""Heun's rule with unit noise in other libraries, on one core and in double precision.

    python benchmarks/peers/steppers.py PEER PROBLEM_AS_JSON

prints the CPU seconds per path-step after compilation, and the mean and standard error of the squared distance from the
start at the end. The scalar loop and NumPy test the wall `x1 >= wall` as ldp does, with the Brownian bridge. diffrax
and torchsde have no such test and are spared any, and they get all paths as one state, which is their fastest form.
"""

import json
import math
import sys
import time

import numpy as np

NEAR = 6  # beyond this, in variances of a step, the bridge is not evaluated


def drift_function(problem, library):
    names = ", ".join(f"x{i + 1}" for i in range(len(problem["start"])))
    return eval(f"lambda {names}: ({', '.join(problem['drift'])},)", {"sin": library.sin, "exp": library.exp})


def scalar_numba(problem):
    """Paths are the inner loop, so that the processor can overlap their steps."""
    import numba

    each = range(len(problem["start"]))
    dt, wall, variance = problem["dt"], problem["wall"], problem["eps"] * problem["dt"]

    def listed(pattern):
        return " ".join(pattern.format(i=i) + "," for i in each)

    source = f"""
def run(x, steps, rng):
    for _ in range(steps):
        for k in range(len(x)):
            {listed("x{i}")} = {listed("x[k, {i}]")}
            {listed("b{i}")} = drift({listed("x{i}")})
            {listed("y{i}")} = {listed("x{i} + dt * b{i} + spread * rng.standard_normal()")}
            {listed("c{i}")} = drift({listed("y{i}")})
            {listed("x[k, {i}]")} = {listed("y{i} + 0.5 * dt * (c{i} - b{i})")}
            product = (wall - x0) * (wall - x[k, 0]) * {1 / variance}
            if product < {NEAR} and rng.random() < math.exp(-2 * product):
                {listed("x[k, {i}]")} = {tuple(map(float, problem["start"]))}
"""
    jit = numba.njit(fastmath=True, error_model="numpy")
    scope = {"drift": jit(drift_function(problem, math)), "math": math}
    exec(source, scope := scope | {"dt": dt, "wall": wall, "spread": math.sqrt(variance)})
    kernel, rng = jit(scope["run"]), np.random.Generator(np.random.SFC64(0))

    def run():
        x = np.tile(np.array(problem["start"], dtype=float), (1024, 1))
        kernel(x, problem["steps"], rng)
        return x

    return run


def numpy_step(drift, x, dt, eps, wall, rng, corrected=True):
    """The next state, as a list of variables, and the paths that exit. Uncorrected, it is plain Euler."""
    kick = rng.standard_normal((len(x), len(x[0])))
    kick *= math.sqrt(eps * dt)
    b = drift(*x)
    y = [xi + dt * bi + ki for xi, bi, ki in zip(x, b, kick, strict=True)]
    if not corrected:
        return y, (y[0] >= wall).nonzero()[0]
    y = [yi + dt / 2 * (ci - bi) for yi, ci, bi in zip(y, drift(*y), b, strict=True)]
    product = (wall - x[0]) * (wall - y[0])
    (near,) = (product < NEAR * eps * dt).nonzero()
    return y, near[product[near] < eps * dt / 2 * rng.standard_exponential(len(near))]


def numpy(problem):
    """The batch is small enough to stay in the processor's cache."""
    drift, rng = drift_function(problem, np), np.random.Generator(np.random.SFC64(1))

    def run():
        x = [np.full(8192, float(start)) for start in problem["start"]]
        for _ in range(problem["steps"]):
            x, exits = numpy_step(drift, x, problem["dt"], problem["eps"], problem["wall"], rng)
            for variable, start in zip(x, problem["start"], strict=True):
                variable[exits] = start
        return np.array(x).T

    return run


def diffrax(problem):
    import diffrax as dx
    import jax
    import jax.numpy as jnp
    import lineax

    jax.config.update("jax_enable_x64", True)
    drift, dt = drift_function(problem, jnp), problem["dt"]
    start = jnp.tile(jnp.array(problem["start"], dtype=float)[:, None], (1, 4096))
    noise = lineax.DiagonalLinearOperator(jnp.full(start.shape, math.sqrt(problem["eps"])))

    @jax.jit
    def solve(key):
        brownian = dx.UnsafeBrownianPath(start.shape, key)
        terms = dx.MultiTerm(
            dx.ODETerm(lambda t, x, _: jnp.stack(drift(*x))), dx.ControlTerm(lambda *_: noise, brownian)
        )
        return dx.diffeqsolve(terms, dx.Heun(), 0, problem["steps"] * dt, dt, start, adjoint=dx.ForwardMode()).ys[0]

    keys = iter(jax.random.split(jax.random.key(0), 10_000))
    return lambda: np.asarray(solve(next(keys))).T


def torchsde(problem):
    import torch
    import torchsde as ts

    torch.set_num_threads(1)
    torch.set_default_dtype(torch.float64)
    drift, dt, end = drift_function(problem, torch), problem["dt"], problem["steps"] * problem["dt"]
    start = torch.tensor(problem["start"], dtype=torch.float64).repeat(16384, 1)
    noise = torch.full_like(start, math.sqrt(problem["eps"]))

    class Increments(ts.BaseBrownian):
        """Fresh increments, which a fixed step allows; the library's default also stores and bisects the path."""

        dtype, device, shape, levy_area_approximation = start.dtype, start.device, start.shape, "none"
        rng = np.random.Generator(np.random.SFC64(2))

        def __call__(self, ta, tb=None, return_U=False, return_A=False):
            return torch.from_numpy(self.rng.standard_normal(self.shape)).mul_(math.sqrt(tb - ta))

        def __repr__(self):
            return "Increments()"

    class Sde:
        noise_type, sde_type = "diagonal", "stratonovich"

        def f(self, t, x):
            return torch.stack(drift(*x.T), dim=1)

        def g(self, t, x):
            return noise

    @torch.inference_mode()
    def run():
        return ts.sdeint(Sde(), start, torch.tensor([0, end]), Increments(), method="heun", dt=dt)[-1].numpy()

    return run


def measure(run, problem, seconds=1.0):
    """Seconds per path-step in the fastest of repeated runs, and the mean squared distance with its error."""
    ends, spent = [run()], []
    while sum(spent) < seconds:
        began = time.process_time()
        ends.append(run())
        spent.append(time.process_time() - began)
    squares = np.sum((np.concatenate(ends) - problem["start"]) ** 2, axis=1)
    return min(spent) / (len(ends[0]) * problem["steps"]), squares.mean(), squares.std() / math.sqrt(len(squares))


if __name__ == "__main__":
    given = json.loads(sys.argv[2])
    peer = {"scalar_numba": scalar_numba, "numpy": numpy, "diffrax": diffrax, "torchsde": torchsde}[sys.argv[1]]
    print(json.dumps(measure(peer(given), given)))
