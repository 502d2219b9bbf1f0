"""scikit-learn's Gaussian process kernels in Mercer's notation, with the way back for their hyperparameters."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.gaussian_process import kernels

from ._arrays import Floats
from ._parameters import count, finite, positive, real


@dataclass(frozen=True)
class Hyperparameter:
    """One of Mercer's, which is scikit-learn's raised to a power. That one's logarithm is theta[place], unless it is fixed."""

    place: int | None
    power: int = 1


class Translation:
    """A kernel object as an expression, and a noise variance if one of its terms is a `WhiteKernel`."""

    def __init__(self, kernel: kernels.Kernel, n_features: int) -> None:
        self._kernel, self._n_features, self._free = kernel, n_features, 0
        self._hyperparameters: list[Hyperparameter] = []  # in the order that they are written
        self._noise: Hyperparameter | None = None
        self.noise = 0.0
        self.expression = self._write(kernel, is_term=True)
        if not self.expression:
            raise ValueError("the kernel is only noise: add a term such as RBF()")

    @property
    def has_noise(self) -> bool:
        return self._noise is not None

    def bounds(self) -> list[list[float] | None]:
        """Return the range of each hyperparameter, or None where it is fixed. The noise is last."""
        logs = self._kernel.bounds
        return [None if h.place is None else [finite(b) for b in np.exp(h.power * logs[h.place]).tolist()] for h in self._all()]

    def with_values(self, values: Floats) -> kernels.Kernel:
        """Return the kernel object with Mercer's values of the hyperparameters, the noise last."""
        theta = np.empty(self._free)
        for h, value in zip(self._all(), values, strict=True):
            if h.place is not None:
                theta[h.place] = np.log(value) / h.power
        return self._kernel.clone_with_theta(theta)

    def by_theta(self, gradient: Floats) -> Floats:
        """Return the derivatives by theta, given those by Mercer's hyperparameters."""
        theta, result = self._kernel.theta, np.empty(self._free)
        for h, derivative in zip(self._all(), gradient, strict=True):
            if h.place is not None:
                result[h.place] = derivative * h.power * np.exp(h.power * theta[h.place])
        return result

    def _all(self) -> list[Hyperparameter]:
        return [*self._hyperparameters, self._noise or Hyperparameter(None)]

    def _write(self, k: Any, is_term: bool = False) -> str:
        """Return the expression of a part of the kernel. is_term says that it is added to the whole, as noise must be."""
        kind = type(k)  # a subclass may compute anything
        if kind is kernels.Sum:
            terms = [term for part in (k.k1, k.k2) if (term := self._write(part, is_term))]
            return "+".join(terms) if is_term else f"({'+'.join(terms)})"
        if kind is kernels.Product:
            return f"{self._write(k.k1)}*{self._write(k.k2)}"
        if kind is kernels.Exponentiation and type(k.kernel) is kernels.DotProduct:
            return self._polynomial(k.kernel, count("the exponent", k.exponent))
        if kind is kernels.DotProduct:
            return self._polynomial(k, 1)
        if kind is kernels.WhiteKernel and is_term and not self.has_noise:
            self.noise, self._noise = real("noise_level", k.noise_level, 0), Hyperparameter(self._places(k)["noise_level"][0])
            return ""
        if kind is kernels.ConstantKernel:
            return self._call(k, "constant(", value="constant_value")
        if kind is kernels.RBF or kind is kernels.Matern and k.nu == np.inf:
            return self._call(k, "rbf(", lengthscale="length_scale")
        if kind is kernels.Matern and k.nu in (0.5, 1.5, 2.5):
            return self._call(k, f"matern(nu={k.nu},", lengthscale="length_scale")
        if kind is kernels.RationalQuadratic:
            return self._call(k, "rq(", alpha="alpha", lengthscale="length_scale")
        if kind is kernels.ExpSineSquared and self._n_features == 1:  # on more, it is not positive semi-definite
            return self._call(k, "periodic(", period="periodicity", lengthscale="length_scale")
        raise ValueError(
            f"Mercer cannot compute {k!r} here. It takes sums and products of ConstantKernel, RBF, RationalQuadratic, "
            "Matern (nu of 0.5, 1.5, 2.5 or inf), ExpSineSquared (on one feature) and whole powers of DotProduct, "
            "with one WhiteKernel added to the whole"
        )

    def _places(self, k: Any) -> dict[str, list[int | None]]:
        """Give the next places in theta to the hyperparameters of a simple kernel."""
        places: dict[str, list[int | None]] = {}
        for h in k.hyperparameters:
            places[h.name] = [None if h.fixed else self._free + i for i in range(h.n_elements)]
            self._free += 0 if h.fixed else h.n_elements
        return places

    def _call(self, k: Any, opening: str, **names: str) -> str:
        """Return the expression of a simple kernel. names gives scikit-learn's for each of Mercer's, in Mercer's order."""
        places, settings = self._places(k), []
        for key, name in names.items():
            values = [positive(name, value) for value in np.ravel(getattr(k, name))]
            settings.append(f"{key}={values if len(values) > 1 else values[0]}")
            self._hyperparameters += map(Hyperparameter, places[name])
        return f"{opening}{','.join(settings)})"

    def _polynomial(self, k: Any, degree: int) -> str:
        self._hyperparameters += [Hyperparameter(None), Hyperparameter(self._places(k)["sigma_0"][0], power=2)]
        return f"poly(degree={degree},gamma=1,coef0={real('sigma_0', k.sigma_0, 0) ** 2})"
