"""PyTorch in float64. On a GPU its Cholesky factorisation is cuSOLVER's."""

import os

import torch

from job import Array, Job, Metrics, Trial

DEVICE = torch.device(os.environ["PEER_DEVICE"])
ON_GPU = DEVICE.type == "cuda"
VERSION = f"{torch.__version__} on {torch.cuda.get_device_name(DEVICE) if ON_GPU else 'the CPU'}"


def upload(values: Array) -> Array:
    return torch.as_tensor(values, dtype=torch.float64, device=DEVICE)


def finished(result: Array) -> Array:
    if ON_GPU:
        torch.cuda.synchronize()
    return result


def rbf(z: Array, x: Array, gamma: float, out: Array = None) -> Array:
    """Returns k(Z,X) by one matrix product, and then steps in place."""
    k = torch.addmm(-gamma * x.square().sum(1), z, x.T, alpha=2 * gamma, out=out)
    return k.sub_(gamma * z.square().sum(1, keepdim=True)).clamp_(max=0).exp_()


def shifted_gram(job: Job, x: Array, out: Array = None) -> Array:
    """Returns K + ridge·I by columns, which is the layout that cuSOLVER factors in place."""
    k = rbf(x, x, job.gamma, out)
    k.diagonal().add_(job.ridge)
    return k.T


def factor(a: Array) -> Array:
    return torch.linalg.cholesky_ex(a, out=(a, torch.empty((), dtype=torch.int32, device=DEVICE))).L


def gram(job: Job) -> Trial:
    x = upload(job.x)
    return Trial(lambda: finished(rbf(x, x, job.gamma)), lambda k: job.last_row_error(k[-1].cpu().numpy()))


def fill(job: Job) -> Trial:
    x = upload(job.x)
    k = x.new_empty(len(x), len(x))
    return Trial(lambda: finished(rbf(x, x, job.gamma, k)), lambda _: job.last_row_error(k[-1].cpu().numpy()))


def cholesky(job: Job) -> Trial:
    x = upload(job.x)
    k = x.new_empty(len(x), len(x))
    return Trial(
        lambda: finished(factor(k.T)),
        lambda lower: job.last_row_error((lower @ lower[-1]).cpu().numpy(), job.ridge),
        lambda: finished(shifted_gram(job, x, k)),
    )


def krr(job: Job) -> Trial:
    def fit() -> Array:
        lower = factor(shifted_gram(job, upload(job.x)))
        half = torch.linalg.solve_triangular(lower, upload(job.y)[:, None], upper=False)
        return torch.linalg.solve_triangular(lower.T, half, upper=True)[:, 0].cpu().numpy()

    def check(alpha: Array) -> Metrics:
        predicted = rbf(upload(job.z), upload(job.x), job.gamma) @ upload(alpha)
        return job.ridge_metrics(alpha, predicted.cpu().numpy())

    return Trial(fit, check)
