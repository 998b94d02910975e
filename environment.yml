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
  - r-mice
  - r-survey
  - pip:
      # rpy2 comes from pip, because conda-forge does not build it for Windows.
      - .[r]
variables:
  # Load this environment's R, and not the one that rpy2's wheel was compiled against.
  RPY2_CFFI_MODE: ABI
