"""JAX on the CPU in float64, compiled, on blocks of rows that stay in cache."""

import jax
import jax.numpy as jnp
import numpy as np

from job import Array, Job, Metrics, Trial

VERSION = jax.__version__

BLOCK = 128

jax.config.update("jax_enable_x64", True)


def apply(job: Job) -> Trial:
    def product(z: Array, x: Array, w: Array) -> Array:
        norms = (x * x).sum(1)

        def rows(block: Array) -> Array:
            distances = (block * block).sum(1)[:, None] + norms - 2 * block @ x.T
            return jnp.exp(-job.gamma * jnp.maximum(distances, 0)) @ w

        return jax.lax.map(rows, z.reshape(-1, np.gcd(len(z), BLOCK), z.shape[1])).ravel()

    weights = np.random.default_rng(1).normal(size=len(job.x))
    compiled, operands = jax.jit(product), [jnp.asarray(a) for a in (job.z, job.x, weights)]

    def check(result: Array) -> Metrics:
        terms = job.row(job.z[-1]) * weights
        return {"relerr": abs(result[-1] - terms.sum()) / np.abs(terms).sum()}

    return Trial(lambda: compiled(*operands).block_until_ready(), check)
