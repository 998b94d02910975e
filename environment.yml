# Python, R and Pango from conda-forge, then ccreport from this checkout. See docs/install.md.
name: ccreport
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11
  - pip
  - pango
  - r-base>=4.5
  - r-jsonlite
  - r-proc
  - r-survey
  - rpy2>=3.6
  - pip:
      - .
