channels: [conda-forge]
dependencies:
  - python=3.12
  - libblas=*=*mkl
  - gpytorch=1.14
  - jax=0.10.2
  - jaxlib=*=cpu*
  - mkl=2025.3.1
  - pytorch-cpu=2.10.0
  - scikit-learn=1.9.1
  - scipy=1.18.1
