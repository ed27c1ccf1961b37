import numpy as np
from scipy import stats

from ldp.sampling.blocks import stream_key
from ldp.sampling.random import fill_normals, uniform


def normals(key, count, counter=0):
    out = np.empty(count, np.float32)
    fill_normals(key, counter, np.empty(count // 2, np.uint64), out)
    return out


def test_normals_have_the_right_shape_far_into_the_tails():
    edges = np.concatenate([[-np.inf], np.linspace(-4.5, 4.5, 37), [np.inf]])
    counts = sum(np.histogram(normals(stream_key(0, block), 10**6), edges)[0] for block in range(20))
    assert stats.chisquare(counts, counts.sum() * np.diff(stats.norm.cdf(edges))).pvalue > 1e-4


def test_normals_are_independent_within_a_pair_along_a_stream_and_across_streams():
    first, second = normals(stream_key(1), 2 * 10**6).reshape(2, -1).astype(float)
    other = normals(stream_key(1) + np.uint64(1), 2 * 10**6)[: 10**6].astype(float)
    rows = np.array([first, second, np.roll(first, 1), np.roll(first, 64), other])
    for power in (1, 2):
        assert np.abs(np.corrcoef(rows**power) - np.eye(len(rows))).max() < 4.5e-3


def test_uniforms_are_uniform():
    assert stats.kstest([uniform(stream_key(2), i) for i in range(20_000)], "uniform").pvalue > 1e-4


def test_a_key_depends_on_the_values_of_its_labels_alone():
    assert stream_key(0, "a", 0.1) == stream_key(0, "a", np.float64(0.1))
    assert (
        len({stream_key(0, "a", 0.1), stream_key(1, "a", 0.1), stream_key(0, "b", 0.1), stream_key(0, "a0", 0.1)}) == 4
    )
