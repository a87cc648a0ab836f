find_package(Eigen3 REQUIRED NO_MODULE)
ringfold_layer(HOT USES compute/simd LINKS Eigen3::Eigen)
# Lets loops with a choice in them use vector instructions. No value changes.
target_compile_options(ringfold_compute_geometry PRIVATE -fno-trapping-math)

# The tables in config/ become string literals.
foreach(table detectors sensors)
  set(source ${PROJECT_SOURCE_DIR}/config/${table}.json)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
  file(READ ${source} text)
  file(CONFIGURE OUTPUT tables/${table}.inc CONTENT "R\"table(@text@)table\"\n" @ONLY)
endforeach()
target_include_directories(ringfold_compute_geometry PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

# Eigen's own vector code fuses multiplications and additions where the compiler's target can.
target_compile_definitions(ringfold_compute_geometry PRIVATE EIGEN_DONT_VECTORIZE)
