channels: [conda-forge]
dependencies:
  - python=3.11 # the oldest that the package supports
  - hatchling
  - pandas
  - pip
  - pytest
  - python-build
  - scikit-learn=1.9.1
