"""An Allen-Cahn chain with free ends, and a rotation that couples the two ends."""


def drift(x, parameters):
    """Called once with SymPy symbols. The rotation is orthogonal to the gradient, so it leaves the barrier alone."""
    padded = [x[0], *x, x[-1]]
    force = [
        here - here**3 + parameters["kappa"] * (left - 2 * here + right)
        for left, here, right in zip(padded, x, padded[2:], strict=False)
    ]
    turn = parameters["spin"] * x[0]
    return [force[0] + turn * force[-1], *force[1:-1], force[-1] - turn * force[0]]
