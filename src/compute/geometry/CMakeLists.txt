ringfold_layer(HOT USES compute/simd)

# The tables in config/ become string literals.
foreach(table detectors sensors)
  set(source ${PROJECT_SOURCE_DIR}/config/${table}.json)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
  file(READ ${source} text)
  file(CONFIGURE OUTPUT tables/${table}.inc CONTENT "R\"table(@text@)table\"\n" @ONLY)
endforeach()
target_include_directories(ringfold_compute PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
