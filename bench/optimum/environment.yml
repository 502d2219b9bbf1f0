channels: [conda-forge]
dependencies:
  - python=3.12
  - libblas=*=*openblas
  - r-base=4.5.3
  - r-mass=7.3_66
  - scikit-learn=1.9.1
