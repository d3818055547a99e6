import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import linen as nn

from slotmix.nn import layers


def test_attention_equals_that_of_flax_within_each_segment():
    queries, keys, values = np.random.default_rng(0).normal(size=(3, 2, 5, 6)).astype(np.float32)
    segments = np.array([[0, 0, 1, 1, 1], [0, 1, 1, 2, 2]])
    mask, memory = layers.same_segment(segments, segments), layers.by_head(keys, values, heads=2)
    found, weights = layers.attend(queries, memory, mask)
    split = (x.reshape(2, 5, 2, 3) for x in (queries, keys, values))
    expected = nn.dot_product_attention(*split, mask=mask[:, None])
    np.testing.assert_allclose(found, expected.reshape(2, 5, 6), atol=1e-5)
    assert not weights[0, :, :2, 2:].any()
    with pytest.raises(AssertionError, match="rank"):
        layers.attend(queries, memory, mask[0])


@pytest.mark.parametrize(
    "dropped",
    [
        lambda number, x: layers.dropout(jax.random.key(number), x, 0.3),
        lambda number, x: layers.RowDropout(0.3, 0).fold(np.arange(len(x))).fold(number)(x),
    ],
)
def test_dropout_keeps_the_mean_and_its_masks_are_independent(dropped):
    a, b = (np.asarray(dropped(number, np.ones((500, 1, 128), np.float32))) for number in (0, 1))
    assert [a.mean(), np.mean(a == 0)] == pytest.approx([1, 0.3], abs=0.01)
    for other in (b, np.roll(a, 1, axis=0), np.roll(a, 1, axis=2)):
        assert abs(np.corrcoef(a.ravel(), other.ravel())[0, 1]) < 0.02


def test_a_large_layer_on_few_rows_has_the_plain_product_and_gradient():
    x, kernel = (np.random.default_rng(0).normal(size=(n, 384)).astype("f") for n in (3, 512))

    def forward(kernel):
        return layers.Linear(512, use_bias=False).apply({"params": {"kernel": kernel}}, x)

    y, pullback = jax.vjp(jax.jit(forward), kernel)
    np.testing.assert_allclose(y, x @ kernel.T, atol=1e-3)
    np.testing.assert_allclose(pullback(y)[0], np.asarray(y).T @ x, atol=1e-3)


@pytest.mark.parametrize(
    ("rows", "inputs", "outputs"),
    [(5, 8, 8), (1, 16, 1), (40, 8, 64), (9, 1, 24), (1, 384, 384), (16, 384, 512)],
)
def test_a_product_of_bfloat16_and_its_gradients_are_near_those_of_float32(rows, inputs, outputs):
    rng, shapes = np.random.default_rng(0), [(rows, inputs), (outputs, inputs), (rows, outputs)]
    x, kernel, dy = (rng.normal(size=shape).astype("f") for shape in shapes)

    @jax.jit  # XLA has failed at run time on a product that it had merged with a transposition.
    def transposed(x, kernel, dy):
        y, pullback = jax.vjp(lambda *both: layers.product(*both, jnp.bfloat16), x, kernel)
        return [array.T for array in (y, *pullback(dy.astype(y.dtype)))]

    y, dx, dw = (np.float32(array.T) for array in transposed(x, kernel, dy))
    for found, exact in zip((y, dx, dw), (x @ kernel.T, dy @ kernel, dy.T @ x)):
        np.testing.assert_allclose(found, exact, atol=0.02 * max(rows, inputs, outputs) ** 0.5)
    assert abs(y - x @ kernel.T).max() > 1e-4
