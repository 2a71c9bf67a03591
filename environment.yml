# conda env create -f environment.yml && conda activate fewsim
name: fewsim
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pip
  - make
  - pip:
      - --constraint constraints.txt
      - --editable .[dev]
