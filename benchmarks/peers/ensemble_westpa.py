"""The double well in WESTPA, on its serial work manager. Prints CPU seconds and the flux in each block of time as JSON.

WESTPA's cost is per walker and iteration, so an iteration here is 10 Euler steps, and all walkers step as one array.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import h5py
import numpy as np
from westpa.core.binning import RectilinearBinMapper
from westpa.core.propagators import WESTPropagator
from westpa.core.systems import WESTSystem

EPS, DT, STEPS, PER_BIN = 0.1, 0.01, 10, 20
DROPPED, BLOCK = 20, 15  # iterations
CONFIG = """\
west:
  system: {{driver: ensemble_westpa.System}}
  propagation: {{propagator: ensemble_westpa.Propagator, max_total_iterations: {}, block_size: 10000}}
  data: {{west_data_file: west.h5}}
"""


class System(WESTSystem):
    def initialize(self):
        self.pcoord_dtype = np.float64
        self.bin_mapper = RectilinearBinMapper([[-np.inf, *np.linspace(-0.9, 0.1, 11), 0.5, np.inf]])
        self.bin_target_counts = [PER_BIN] * self.bin_mapper.nbins


class Propagator(WESTPropagator):
    rng = np.random.Generator(np.random.SFC64(0))

    def get_pcoord(self, state):
        state.pcoord = np.array([-1.0])

    def propagate(self, segments):
        x = np.array([segment.pcoord[0, 0] for segment in segments])
        for kick in np.sqrt(2 * EPS * DT) * self.rng.standard_normal((STEPS, len(x))):
            x = np.where(x >= 0.5, x, x + 4 * DT * x * (1 - x * x) + kick)
        for segment, end in zip(segments, x, strict=True):
            segment.pcoord[1, 0], segment.status = end, segment.SEG_STATUS_COMPLETE
        return segments


def main(blocks):
    iterations, tools = DROPPED + blocks * BLOCK, Path(sys.executable).parent
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "west.cfg").write_text(CONFIG.format(iterations))
        environment = os.environ | {"PYTHONPATH": str(Path(__file__).resolve().parent), "WEST_SIM_ROOT": folder}

        def seconds(tool, *arguments):
            before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            command = [tools / tool, "--serial", *arguments]
            subprocess.run(command, cwd=folder, env=environment, check=True, stdout=subprocess.DEVNULL)
            return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before

        # Setting up costs little but the imports, so its time stands for theirs in the run.
        imports = seconds("w_init", "--bstate", "start,1", "--tstate", "sink,0.6", "--segs-per-state", str(PER_BIN))
        total = seconds("w_run")
        with h5py.File(Path(folder, "west.h5")) as file:
            groups = [file[f"iterations/iter_{i + 1:08d}"] for i in range(DROPPED, iterations)]
            exited = [group["seg_index"]["weight"] @ (group["pcoord"][:, 1, 0] >= 0.5) for group in groups]
    fluxes = np.reshape(exited, (blocks, BLOCK)).mean(axis=1) / (STEPS * DT)
    print(json.dumps({"seconds": total - imports, "fluxes": fluxes.tolist()}))


if __name__ == "__main__":
    main(int(sys.argv[1]))
