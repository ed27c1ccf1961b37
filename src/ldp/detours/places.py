"""The places where paths linger or end, and the links between them."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ldp.landscape.points import norm

Kind = Literal["well", "cycle", "plateau", "start", "target", "runaway", "absorbed", "undefined"]
ENDS: tuple[Kind, ...] = ("target", "runaway", "absorbed", "undefined")


@dataclass(eq=False)
class Place:
    """All points are in scaled variables. A well held by a bound or a kink has no `jacobian`."""

    kind: Kind
    z: np.ndarray
    jacobian: np.ndarray | None = None
    loop: np.ndarray | None = None
    """Points all along a cycle, or along any other attractor that is no point."""
    core: float = 0.0
    """Within this distance the flow surely leads here."""

    @property
    def is_end(self) -> bool:
        return self.kind in ENDS

    def distance(self, z: np.ndarray) -> np.ndarray:
        if self.loop is None:
            return norm(z - self.z)
        return norm(z[..., None, :] - self.loop).min(axis=-1)


@dataclass(eq=False)
class Link:
    """A way from `origin` up to a crest, and from there down to `end`.

    The crest is a saddle; a wall of the target; a `ridge`, which is a basin's edge where no saddle was found; or the
    far end of an `open` way, which has no `end` if paths turn back there.
    """

    crest: Literal["saddle", "wall", "ridge", "open"]
    origin: Place
    end: Place | None
    ascent: np.ndarray
    """Nodes from the origin to the crest. They are a first guess of the most probable path."""
    normal: np.ndarray
    """The covector that grows along the ascent at the crest."""
    descent: np.ndarray | None = None
    back: "Link | None" = None
    """The link over the same crest in the other direction."""
    is_endless: bool = False
    """Whether paths reach the `end` only at those eps where the time spent on the way to it diverges."""

    @property
    def is_unbarred(self) -> bool:
        """Whether it is an open way that goes on for ever, or as far as a reflecting bound."""
        return self.crest == "open" and (self.end is None or self.end.kind == "runaway")

    def progress(self, z: np.ndarray) -> np.ndarray:
        """0 at the origin and 1 on the plane of the crest."""
        first, last = self.ascent[[0, -1]]
        return (z - first) @ self.normal / ((last - first) @ self.normal)


def both_ways(forward: Link, backward: Link) -> list[Link]:
    forward.back = backward
    backward.back = forward
    return [forward, backward]
