"""GPyTorch in float64, with Cholesky in place of its approximate solves."""

import gpytorch

import peer_pytorch
from job import Array, Job, Trial
from peer_pytorch import upload

VERSION = f"{gpytorch.__version__}, PyTorch {peer_pytorch.VERSION}"


def gp(job: Job) -> Trial:
    n, d = job.x.shape
    kernel = gpytorch.kernels.RBFKernel(ard_num_dims=d).double().to(peer_pytorch.DEVICE)
    noise = gpytorch.likelihoods.GaussianLikelihood().double().to(peer_pytorch.DEVICE)
    kernel.lengthscale, noise.noise = upload([(2 * job.gamma) ** -0.5] * d), upload([job.ridge])
    parameters = [*kernel.parameters(), *noise.parameters()]

    def likelihood() -> tuple[float, list[Array]]:
        x, y = upload(job.x), upload(job.y)
        kernel.zero_grad()
        noise.zero_grad()
        with gpytorch.settings.fast_computations(False, False, False):
            value = noise(gpytorch.distributions.MultivariateNormal(y.new_zeros(n), kernel(x))).log_prob(y)
            value.backward()
        return value.item(), [p.grad.cpu() for p in parameters]

    return Trial(likelihood, lambda result: {"nll": -result[0]})
