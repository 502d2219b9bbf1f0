channels: [conda-forge]
dependencies:
  - scikit-learn
  - r-base
  - r-mass
