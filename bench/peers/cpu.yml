channels: [conda-forge]
dependencies:
  - python=3.12
  - libblas=*=*openblas
  - libopenblas=0.3.34
  - libsvm=337
  - numpy=2.5.4
  - scikit-learn=1.9.1
  - scikit-learn-intelex=2025.11.0
  - scipy=1.18.1
