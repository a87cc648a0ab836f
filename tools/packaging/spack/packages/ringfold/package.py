from pathlib import Path

from spack.package import CMakePackage, depends_on, license, version


class Ringfold(CMakePackage):  # type: ignore[misc]
    """Azimuthal integration of X-ray detector stacks, under MPI."""

    # The checkout that holds this recipe.
    git = Path(__file__).resolve().parents[5].as_uri()

    license("MIT")
    version("main", branch="main")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("cmake@3.21:", type="build")
    depends_on("pkgconfig", type="build")

    depends_on("boost@1.70: +program_options")
    depends_on("bzip2")
    depends_on("c-blosc")
    depends_on("eigen@3.3:")
    depends_on("expat")
    depends_on("hdf5@1.10.7: +mpi")
    depends_on("highway@1.0.3:")
    depends_on("hwloc@2.1:")
    depends_on("libdeflate")
    depends_on("libtiff@4.1:")
    depends_on("libzip@1.5:")
    depends_on("lz4")
    depends_on("mpi@3:")
    depends_on("muparserx@4.0.8:")
    depends_on("nlohmann-json@3.9:")
    depends_on("openssl")
    depends_on("xxhash")
    depends_on("zlib-api")
    depends_on("zstd")

    depends_on("gnuplot +cairo", type="run")
