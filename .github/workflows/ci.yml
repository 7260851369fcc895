# This workflow has been linted, and never run.
name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  linux:
    name: ./dev ${{ matrix.task }}
    strategy:
      fail-fast: false
      matrix:
        task: [package, lint, test, sanitize]
    runs-on: ubuntu-latest
    container:
      image: debian:12
      options: --security-opt seccomp=unconfined # Wine and TSan switch off address randomisation.
    timeout-minutes: 60
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends bzip2 ca-certificates git
      - uses: actions/checkout@v6
      - uses: mamba-org/setup-micromamba@v3
        with:
          init-shell: none
      - run: ./dev ${{ matrix.task }}
      - if: matrix.task == 'package'
        uses: actions/upload-artifact@v7
        with:
          name: dist
          path: dist/

  windows-pip:
    name: Windows, installed with pip
    runs-on: windows-2022
    timeout-minutes: 60
    defaults:
      run:
        shell: cmd
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Put the runner's conda on PATH, as its own prompt would
        run: echo %CONDA%\Scripts>>%GITHUB_PATH%
      - run: pip wheel --verbose --wheel-dir dist .
      - uses: actions/upload-artifact@v7
        with:
          name: wheel-by-visual-cpp
          path: dist/
      - run: pip install --no-index --find-links dist wheelrepair
      - name: Get what the proof needs
        run: >-
          pip install filelock &&
          conda create --yes --override-channels --channel conda-forge
          --prefix "%USERPROFILE%\.cache\wheelrepair\win64"
          python=3.11 numpy=2.4.2 mkl=2025.3.0 "libblas=*=*mkl"
      - name: Repair real torch, and run it
        run: python -m fixtures.prove_on_windows wheelrepair %RUNNER_TEMP%\proof

  windows-unit:
    name: Windows, with warnings as errors and the unit tests
    runs-on: windows-2022
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
      - shell: cmd
        run: |
          set "PATH=%PATH%;%CONDA%\Scripts;%ProgramFiles(x86)%\Microsoft Visual Studio\Installer"
          for /f "delims=" %%v in ('vswhere -latest -property installationPath') do call "%%v\VC\Auxiliary\Build\vcvars64.bat"
          set "PATH=%CD%\build\msvc\libraries\Library\bin;%PATH%"
          cmake --preset msvc && cmake --build --preset msvc && ctest --test-dir build\msvc --output-on-failure
