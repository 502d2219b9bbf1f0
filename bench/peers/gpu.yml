channels: [conda-forge]
dependencies:
  - python=3.12
  - gpytorch=1.15
  - pytorch-gpu=2.11
  - scipy=1.18.1
