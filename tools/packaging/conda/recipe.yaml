# The Python package, for rattler-build. docs/python.md has the command.
package:
  name: ringfold
  version: 0.1.0

source:
  path: ../../..

build:
  script: CMAKE_BUILD_PARALLEL_LEVEL=$CPU_COUNT python -m pip install --no-build-isolation --no-deps --no-index -v .

requirements:
  build:
    - ${{ compiler('c') }}
    - ${{ compiler('cxx') }}
    - ${{ stdlib('c') }}
    - cmake
    - ninja
    - pkg-config
  host:
    - blosc
    - bzip2
    - eigen 3.4.*
    - expat
    - fmt 11.*
    - hdf5 1.14.* nompi*
    - libboost-devel
    - libdeflate
    - libhwy
    - libtiff
    - libzip
    - lz4-c
    - muparserx
    - nanobind
    - nlohmann_json
    - openssl
    - pip
    - python
    - scikit-build-core
    - xxhash
    - zlib
    - zstd
    # pkg-config wants these to describe libtiff.
    - liblzma-devel
    - libwebp-base
  run:
    - numpy >=1.24
    - python

tests:
  - script:
      interpreter: python
      content: |
        import numpy
        import ringfold

        frames = numpy.full((3, 40, 50), 7, "uint16")
        ai = ringfold.AzimuthalIntegrator(0.1, 2e-3, 2e-3, pixel1=1e-4, pixel2=1e-4, wavelength=1e-10)
        patterns = ai.integrate1d(frames, 10, correctSolidAngle=False).intensity
        numpy.testing.assert_allclose(patterns, 7, rtol=1e-6)
        numpy.save("frames.npy", frames)
        assert (ringfold.reduce("frames.npy", op="sum", output="sum.h5")["sum"] == 21).all()

about:
  summary: Fast azimuthal integration of X-ray detector frames, with pyFAI's calls and numbers
  license: MIT
  license_file: LICENSE
