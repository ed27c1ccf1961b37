import numpy as np
import pytest

from ldp.asymptotics.hamiltonian import Hamiltonian, ScaledTarget
from ldp.asymptotics.instanton import find_instanton
from ldp.asymptotics.options import RefinedOptions
from ldp.asymptotics.refinement import converge
from ldp.asymptotics.stored import stored_orbits


@pytest.mark.parametrize(("name", "exit_name"), [("warped", "A"), ("kinked", "out"), ("washboard", "slip")])
def test_stored_orbits_give_the_channels_again(known, name, exit_name):
    system, targets = known(name)
    result = find_instanton(system, targets[exit_name])
    ham = Hamiltonian(system)
    orbits = stored_orbits(ham, ScaledTarget(ham, targets[exit_name]), result)
    assert [orbit.action for orbit in orbits] == pytest.approx(result.channel_action.values, rel=1e-12)
    assert bool(orbits[0].kinks) == (name == "kinked")

    regime = result.regime.item()
    with np.errstate(all="ignore"):
        again = converge(ham, orbits[0], regime, RefinedOptions())
    assert again.prefactor(regime) == pytest.approx(result.channel_prefactor.values[0], rel=1e-4)
