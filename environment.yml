# What it takes to build wheelrepair, but for the compiler: Visual C++ 2022, GCC 12 or Clang 16.
name: wheelrepair
channels:
  - conda-forge
  - nodefaults
dependencies:
  # The build fetches those with an exact version itself, if it does not find them.
  - catch2=3.16.0
  - cli11=2.7.2
  - fmt=12.2.0
  - isa-l=2.32.1
  - libdeflate=1.26
  - liblief=0.17.6
  - libzip=1.12.1
  - nlohmann_json=3.12.0
  - openssl=3.6.5
  - tomlplusplus=3.3.0
  # pip brings its own.
  - cmake>=3.25
  - ninja
  - pip
  - python=3.11.*
  - scikit-build-core
