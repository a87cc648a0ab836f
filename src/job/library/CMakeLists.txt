# What the public headers declare, as the installed library. It USES job/memory.
add_library(ringfold_library SHARED)
ringfold_sources(sources *.cpp)
ringfold_unit(ringfold_library all FILES ${sources})
target_compile_options(ringfold_library PRIVATE $<$<BOOL:${RINGFOLD_WERROR}>:-Werror> $<$<CONFIG:Release>:-O1>)
target_compile_features(ringfold_library PUBLIC cxx_std_20)
target_link_libraries(ringfold_library PRIVATE ringfold_job)
target_link_options(ringfold_library PRIVATE LINKER:--as-needed)
set_target_properties(ringfold_library PROPERTIES OUTPUT_NAME ringfold EXPORT_NAME ringfold SOVERSION 0
                                                  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
