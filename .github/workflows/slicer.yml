name: Self-test in 3D Slicer

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  self-test:
    name: ${{ matrix.os }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        include:
          - os: linux
            runner: ubuntu-24.04
            package: slicer.tar.gz
            slicer: slicer/Slicer
            python: slicer/bin/PythonSlicer
            display: xvfb-run -a
          - os: macosx
            runner: macos-15-intel # Slicer for macOS is an Intel build
            package: slicer.dmg
            slicer: Slicer.app/Contents/MacOS/Slicer
            python: Slicer.app/Contents/bin/PythonSlicer
          - os: win
            runner: windows-2025
            package: slicer-setup.exe
            slicer: slicer/Slicer.exe
            python: slicer/bin/PythonSlicer.exe
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false

      - name: Download the latest Slicer 5.12
        working-directory: ${{ runner.temp }}
        run: >
          curl --fail --location --retry 3 --output ${{ matrix.package }}
          "https://download.slicer.org/download?os=${{ matrix.os }}&stability=release&version=5.12"

      - name: Install on Linux
        if: matrix.os == 'linux'
        working-directory: ${{ runner.temp }}
        run: |
          sudo apt-get update
          sudo apt-get install -y xvfb libglu1-mesa libpulse-mainloop-glib0 libnss3 libasound2t64 qt5dxcb-plugin
          mkdir slicer
          tar -xzf slicer.tar.gz -C slicer --strip-components=1

      - name: Install on macOS
        if: matrix.os == 'macosx'
        working-directory: ${{ runner.temp }}
        run: |
          PAGER="cat" hdiutil attach slicer.dmg -nobrowse -mountpoint image <<< Y  # accepts the licence
          ditto image/Slicer.app Slicer.app

      - name: Install on Windows
        if: matrix.os == 'win'
        working-directory: ${{ runner.temp }}
        shell: pwsh
        run: Start-Process .\slicer-setup.exe -ArgumentList "/S", "/D=$env:RUNNER_TEMP\slicer" -Wait

      # Slicer installs nothing by itself under --testing.
      - name: Install scikit-learn
        run: '"$RUNNER_TEMP/${{ matrix.python }}" -m pip install scikit-learn'

      # The import fails the job where the retraining test would only be skipped.
      - name: Run EmphysemaSVMTest and open the panel
        env:
          MODULE: ${{ github.workspace }}/EmphysemaSVM
          CODE: >-
            import os, sklearn, slicer.testing;
            slicer.testing.runUnitTest([os.environ['MODULE']], 'EmphysemaSVM');
            assert slicer.modules.sampleDataSources['EmphysemaSVM'];
            assert slicer.util.getModuleWidget('EmphysemaSVM').panel
        run: >
          ${{ matrix.display }} "$RUNNER_TEMP/${{ matrix.slicer }}"
          --no-splash --no-main-window --testing
          --additional-module-paths "$MODULE" --python-code "$CODE"

      # Outside Slicer's own process, as batch workers are, with a temporary folder to match.
      - name: Write, read and batch under a path beyond ASCII
        env:
          PYTHONPATH: ${{ github.workspace }}
        run: '"$RUNNER_TEMP/${{ matrix.python }}" Testing/packaging/beyond_ascii.py'
